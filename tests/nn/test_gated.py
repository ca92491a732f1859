import numpy as np
import paddle.nn.functional as F
from scipy import special

from tests.support.device import to_device
from tests.support.inputs import normal
from tests.support.op_case import OpCase


class TestSwiglu(OpCase):
    op = F.swiglu
    inputs = [normal()] * 2
    shapes = [(3, 5, 7), (3, 0), (2100,)]

    def reference(x, y):
        return x * special.expit(x) * y

    def test_gradient_of_one_input(self):
        x, y = to_device([0.5, -1.0]), to_device([2.0, 3.0], grad=True)
        F.swiglu(x, y).backward()
        self.assert_close(y.grad, self.reference(x.numpy(), 1))

    def test_shapes_must_match(self):
        with self.assertRaisesRegex(ValueError, "shape"):
            F.swiglu(to_device(np.ones((2, 3))), to_device(np.ones((1, 3))))


class TestSwigluOfHalves(OpCase):
    op = F.swiglu
    kernel = "swiglu"
    inputs = [normal()]
    shapes = [(3, 5, 6), (0, 4), (2,), (9, 256)]

    def reference(x):
        return TestSwiglu.reference(*np.split(x, 2, -1))


class TestMaxout(OpCase):
    op = F.maxout
    inputs = [normal()]
    shapes = [(2, 6, 3, 4), (0, 3, 2, 2), (3, 12, 9, 10)]
    options = [{"groups": 3, "axis": 1}, {"groups": 2, "axis": -1}]

    def reference(x, groups, axis):
        last = np.moveaxis(x, axis, -1)
        grouped = last.reshape(*last.shape[:-1], last.shape[-1] // groups, groups)
        return np.moveaxis(grouped.max(-1), -1, axis)

    def test_the_first_of_equals_takes_the_gradient(self):
        x = to_device([[[[1.0, 3, 3]]]], grad=True)
        F.maxout(x, 3, -1).backward()
        self.assert_close(x.grad, [[[[0, 1, 0]]]])
