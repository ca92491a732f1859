import numpy as np
import paddle

from tests.support.device import to_device
from tests.support.inputs import normal
from tests.support.reductions import Reduction, over


def variance(x, axis=None, keepdim=False, correction=0):
    total = over(np.sum)
    count = total(np.ones(x.shape), axis, True)
    squares = total((x - total(x, axis, True) / count) ** 2, axis, True)
    return (squares / np.maximum(count - correction, 0)).reshape(total(x, axis, keepdim).shape)


def axes(axis):
    return [] if axis is None else [axis]


class Spread(Reduction):
    def test_a_large_mean_does_not_swamp_the_deviations(self):
        values = 1000 + self.rng.integers(-8, 9, 5000) / 4
        # The running mean is good to 6e-5, which is 15 tolerances of a deviation.
        self.assert_close(self.op(to_device(values, "float32")), self.reference(values), slack=15)

    def test_huge_equal_values(self):
        self.assert_close(self.op(to_device(np.full(300, 1e30), "float32")), 0)


class Corrected(Spread):
    def test_corrections(self):
        for correction in (1, 2.5):
            arrays = self.draw((3, 7), "float64")
            self.check(arrays, {"axis": 1, "correction": correction})
            self.check_gradients(arrays, {"axis": 1, "correction": correction})
        self.assert_close(self.op(to_device([1.0]), correction=1), np.nan)
        self.assert_close(self.op(to_device([1.0, 2.0]), correction=3), np.inf)


class TestVariance(Spread):
    inputs = [normal(grad=False)]
    reference = variance

    def op(x, axis=None, keepdim=False):
        return paddle._C_ops.variance(x, axes(axis), keepdim)


class TestVar(Corrected):
    reference = variance

    def op(x, axis=None, keepdim=False, correction=0):
        return paddle._C_ops.var(x, axes(axis), keepdim, False, correction)


class TestStd(Corrected):
    def op(x, axis=None, keepdim=False, correction=0):
        return paddle._C_ops.std(x, axes(axis), keepdim, False, correction)

    def reference(x, **how):
        return np.sqrt(variance(x, **how))
