import numpy as np
import paddle

from tests.support.device import DeviceCase, to_device


def change(x, value):
    y = x * 1
    row = y[0]
    y[0, 1, 1] = 7.0
    row[0][0] = value
    row[1:, 0] = 2 * value
    y[[1]][0] = 9.0  # a list of indices gives a copy
    return y * 3


class TestNestedAssignment(DeviceCase):
    def test_it_reaches_the_source_and_its_gradient(self):
        for full_graph in (True, False):
            x, value = to_device(np.ones((2, 2, 2)), grad=True), to_device(5.0, grad=True)
            out = paddle.jit.to_static(change, full_graph=full_graph, backend=None)(x, value)
            out.sum().backward()
            self.assert_close(out, 3 * np.array([[[5, 1], [10, 7]], [[1, 1], [1, 1]]]))
            self.assert_close(x.grad, [[[0, 3], [0, 0]], [[3, 3], [3, 3]]])
            self.assert_close(value.grad, 9)
