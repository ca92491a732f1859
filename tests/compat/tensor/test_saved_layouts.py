import contextlib

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle.distributed.fleet.utils import recompute

from tests.support.device import DeviceCase, to_device, to_host


def convolutions(x):
    weight = paddle.arange(64.0).reshape([4, 4, 2, 2]).sin()
    with paddle.amp.auto_cast():
        return F.conv2d(F.relu(F.conv2d(x, weight)), weight).astype("float32")


class Square(paddle.autograd.PyLayer):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(context, dout):
        return 2 * dout * context.saved_tensor()[0]


LAYERS = {
    "dense": paddle.sin,
    "a transposed input": lambda x: x.mT.tanh(),
    "an offset": lambda x: x[1].sin(),
    "reversed and stepped": lambda x: x[:, ::-1, ::2].sin(),
    "channels last": convolutions,
    "parts of one projection": lambda x: F.scaled_dot_product_attention(*x.split(3, 2)),
    "a PyLayer": lambda x: Square.apply(x.mT),
}
HOOKS = {
    "NumPy": (lambda saved: saved.numpy(), paddle.to_tensor),
    "the host": (lambda saved: saved.cpu(), lambda saved: saved.cuda()),
    "the same tensor": (lambda saved: saved, lambda saved: saved),
}


class TestSavedLayouts(DeviceCase):
    def gradient(self, layer, context=None):
        x = to_device(np.random.default_rng(0).normal(size=(2, 4, 6, 8)), "float32", grad=True)
        with context or contextlib.nullcontext():
            out = layer(x)
        out.backward(paddle.arange(out.size, dtype="float32").cos().reshape(out.shape))
        return x.grad

    def test_hooks_do_not_change_gradients(self):
        for name, layer in LAYERS.items():
            want = to_host(self.gradient(layer))
            for way, hooks in HOOKS.items():
                with self.subTest(name, way=way):
                    got = self.gradient(layer, paddle.autograd.saved_tensors_hooks(*hooks))
                    self.assert_close(got, want)

    def test_nor_does_recompute_which_uses_them(self):
        for name, layer in LAYERS.items():
            with self.subTest(name):
                got = self.gradient(lambda x, f=layer: recompute(f, x, use_reentrant=False))
                self.assert_close(got, to_host(self.gradient(layer)))
