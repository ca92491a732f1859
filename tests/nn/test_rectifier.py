import numpy as np
import paddle
import paddle.nn.functional as F

from tests.support.device import to_device
from tests.support.inputs import normal
from tests.support.op_case import OpCase
from tests.support.unary import Unary


class TestRelu(Unary):
    op = F.relu
    in_place = F.relu_

    def reference(x):
        return np.maximum(x, 0)

    def test_gradient_at_the_corners(self):
        self.assert_close(self.gradient_at([-1, 0, 1]), [0, 0, 1])

    def test_stops_an_infinite_gradient(self):
        x = to_device([-1.0, 1.0], grad=True)
        F.relu(x).backward(to_device([np.inf, np.inf]))
        self.assert_close(x.grad, [0, np.inf])


class TestRelu6(Unary):
    op = F.relu6
    inputs = [normal(4)]

    def reference(x):
        return np.clip(x, 0, 6)

    def test_gradient_at_the_corners(self):
        self.assert_close(self.gradient_at([0, 3, 6]), [0, 1, 0])


class TestLeakyRelu(Unary):
    op = F.leaky_relu
    in_place = F.leaky_relu_
    options = [{"negative_slope": 0.1}, {"negative_slope": -3.0}]

    def reference(x, negative_slope):
        return np.where(x < 0, x * negative_slope, x)

    def test_gradient_at_the_corners(self):
        self.assert_close(self.gradient_at([-1, 0, 1]), [0.01, 1, 1])


class TestThresholdedRelu(Unary):
    op = F.thresholded_relu
    in_place = F.thresholded_relu_
    options = [{"threshold": 0.5, "value": -2.0}]

    def reference(x, threshold, value):
        return np.where(x <= threshold, value, x)

    def test_gradient_at_the_corners(self):
        self.assert_close(self.gradient_at([1, 2]), [0, 1])


class TestHardtanh(Unary):
    op = F.hardtanh
    in_place = F.hardtanh_
    options = [{"min": -0.5, "max": 1.25}, {"min": 0.5, "max": -0.5}]

    def reference(x, min, max):
        return np.clip(x, min, max)

    def test_gradient_at_the_corners(self):
        self.assert_close(self.gradient_at([-1, 0, 1]), [0, 1, 0])


class TestHardShrink(Unary):
    op = F.hardshrink
    options = [{"threshold": 0.75}]

    def reference(x, threshold):
        return np.where(np.abs(x) < threshold, 0, x)

    def test_gradient_at_the_corners(self):
        self.assert_close(self.gradient_at([-0.5, 0, 0.5]), [1, 0, 1])


class TestSoftshrink(Unary):
    op = F.softshrink
    options = [{"threshold": 0.75}]

    def reference(x, threshold):
        return x - np.clip(x, -threshold, threshold)

    def test_gradient_at_the_corners(self):
        self.assert_close(self.gradient_at([-0.5, 0.5, 1]), [0, 0, 1])


class TestHardsigmoid(Unary):
    op = F.hardsigmoid
    options = [{"slope": 0.5, "offset": 0.25}]
    # The gradient goes by the output, which a half type may round to 1 from just inside.
    grad_dtypes = ("float32", "float64")

    def reference(x, slope, offset):
        return np.clip(x * slope + offset, 0, 1)


class TestHardswish(Unary):
    op = F.hardswish
    inputs = [normal(4)]

    def reference(x):
        return x * np.where(x.real <= -3, 0, np.where(x.real >= 3, 1, (x + 3) / 6))

    def test_gradient_at_the_corners(self):
        self.assert_close(self.gradient_at([-3, 0, 3]), [0, 0.5, 1])


class TestPrelu(OpCase):
    op = F.prelu
    inputs = [normal(), normal(shape=lambda shape: shape[1:2])]
    shapes = [(3, 5, 7), (4, 3), (0, 3, 2), (2, 1, 9), (2, 6, 16, 20)]

    def reference(x, weight):
        return np.where(x > 0, x, x * weight.reshape(-1, *[1] * (x.ndim - 2)))


class TestPreluChannelsLast(OpCase):
    kernel = "prelu"
    inputs = [normal(), normal(shape=lambda shape: shape[-1:])]
    shapes = [(3, 5, 7), (2, 3, 4, 16)]

    def op(x, weight):
        return F.prelu(x, weight, "NHWC")

    def reference(x, weight):
        return np.where(x > 0, x, x * weight)

    def test_one_weight_for_all_or_for_each(self):
        x, weights = self.rng.normal(size=(2, 2, 3, 4))
        for mode, weight in (("all", weights[0, 0, 0]), ("element", weights[:1])):
            got = paddle._C_ops.prelu(to_device(x), to_device(weight), "NCHW", mode)
            self.assert_close(got, self.reference(x, weight))
