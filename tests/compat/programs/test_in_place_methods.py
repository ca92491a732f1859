import numpy as np
import paddle

from tests.support.device import DeviceCase, to_device


class Averaging(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", paddle.zeros([]))

    def forward(self, x):
        self.total.add_(x.detach().sum())
        y = x * 1
        y.clip_(max=2.5)
        y.add_(y)
        y.masked_fill_(x < 1.5, 0)
        return y + self.total


class TestInPlaceMethods(DeviceCase):
    def test_the_tensor_changes_and_the_gradient_follows(self):
        for full_graph in (True, False):
            layer = paddle.jit.to_static(Averaging(), full_graph=full_graph, backend=None)
            for total in (6, 12):
                x = to_device([1, 2, 3], "float32", grad=True)
                out = layer(x)
                out.sum().backward()
                self.assert_close(out, np.array([0, 4, 5]) + total)
                self.assert_close(x.grad, [0, 2, 0])
