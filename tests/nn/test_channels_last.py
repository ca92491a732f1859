"""Activations and their gradients stay channels-last from one convolution to the next."""

import functools

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn

from tests.support import layouts
from tests.support.channels import channels_last, is_channels_last
from tests.support.device import DeviceCase, native, to_device, to_host

SHAPE = (2, 4, 3, 5)
ACTIVATIONS = "relu relu6 leaky_relu hardswish hardsigmoid silu sigmoid swish tanh mish elu gelu"


def per_channel():
    return to_device([1, 2, 3, 4], "float32")


KEEPING = {
    **{name: getattr(F, name) for name in ACTIVATIONS.split()},
    "in place": lambda x: F.relu_(x * 1),
    "bias": lambda x: x + per_channel().reshape([4, 1, 1]),
    "two branches": lambda x: F.relu(x) + x - x * x,
    "cast": lambda x: x.astype("float64").astype("float32"),
    "batch norm": lambda x: F.batch_norm(x, *(per_channel() for _ in range(4)), training=True),
    "group norm": lambda x: F.group_norm(x, 2, weight=per_channel(), bias=per_channel()),
    "pool": lambda x: F.max_pool2d(x, 2, 1),
    "squeeze and excite": lambda x: x * F.adaptive_avg_pool2d(x, 1),
    "concat": lambda x: paddle.concat([x, x.detach(), F.relu(x)], 1),
    "concat of rows": lambda x: paddle.concat([x, F.relu(x)], 2),
}
OTHERS = {
    "softmax": functools.partial(F.softmax, axis=1),
    "layer norm": lambda x: F.layer_norm(x, SHAPE[1:]),
    "reshape": lambda x: x.reshape([2, 2, 2, 3, 5]).transpose([0, 2, 1, 3, 4]).reshape(SHAPE),
    "some channels": lambda x: F.relu(x[:, 1:]),
    "broadcast": lambda x: x.mean(0) + x,
}


class TestChannelsLast(DeviceCase):
    def run_layer(self, layer, layout):
        """The convolution after the layer gives it a gradient in the order of its output."""
        rng = np.random.default_rng(0)
        x = layout(rng.normal(size=SHAPE), "float32").detach()
        x.stop_gradient = False
        out = layer(x * 1)
        features = F.conv2d(out, to_device(rng.normal(size=(2, out.shape[1], 2, 2)), "float32"))
        return out, paddle.grad(features.square().sum(), x)[0]

    def test_results_do_not_depend_on_the_order(self):
        for name, layer in (KEEPING | OTHERS).items():
            with self.subTest(name):
                dense = self.run_layer(layer, layouts.dense)
                for got, want in zip(self.run_layer(layer, channels_last), dense, strict=True):
                    self.assertTrue(name in OTHERS or is_channels_last(got))
                    self.assert_close(got, to_host(want), 16)

    def test_a_residual_network_trains_without_reordering(self):
        model = paddle.vision.models.ResNet(paddle.vision.models.resnet.BasicBlock, 18, 1, 3)
        model = nn.Sequential(*list(model.children())[:5], model.avgpool, nn.Flatten())
        images = to_device(self.rng.normal(size=(2, 3, 8, 8)), "float32")
        before = native.settled_count()
        with paddle.amp.auto_cast(dtype="bfloat16"):
            loss = model(images).square().sum()
        loss.backward()
        self.assertEqual(native.settled_count(), before)
