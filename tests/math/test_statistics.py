import numpy as np
import paddle
from scipy import special

from tests.support.device import to_device
from tests.support.inputs import Input, normal
from tests.support.reductions import Reduction, over


def mostly_units(rng, shape, _):
    """Factors whose product stays in range, with few roundings, however many there are."""
    others = rng.random(shape) < 12 / max(np.prod(shape), 1)
    return rng.choice([-1, 1], shape) * np.where(others, rng.uniform(0.5, 2, shape), 1)


class TestProd(Reduction):
    op = paddle.prod
    reference = over(lambda x, **how: np.prod(x, dtype=x.dtype, **how))
    inputs = [Input(mostly_units)]
    dtypes = ("float32", "float64", "float16", "bfloat16", "int32", "int64")

    def test_gradient_with_zeros(self):
        for dtype in ("float32", "float16", "int64", "complex64"):
            x = to_device([[2, 0, 3], [0, 5, 0], [2, 3, 4]], dtype, grad=True)
            paddle.prod(x, 1).backward()
            self.assert_close(x.grad, [[0, 6, 0], [0, 0, 0], [12, 8, 6]])

    def test_complex_numbers(self):
        arrays = self.draw((2, 3, 4), "complex128")
        self.check(arrays, {"axis": 1})
        self.check_gradients(arrays, {"axis": 1})
        self.check(self.draw((2, 3, 4), "complex64"), {"axis": 1})

    def test_partial_products_beyond_float16(self):
        self.assert_close(paddle.prod(to_device([1024, 1024, 2**-10, 2**-9], "float16")), 2)


class TestLogsumexp(Reduction):
    op = paddle.logsumexp
    inputs = [normal(3)]
    reference = over(np.logaddexp.reduce)

    def test_large_values(self):
        values = np.array([[200.0, 201, 202], [-200, -201, -202]])
        for dtype in ("float32", "bfloat16"):
            x = to_device(values, dtype, grad=True)
            out = paddle.logsumexp(x, 1)
            out.backward()
            self.assert_close(out, special.logsumexp(values, 1))
            # In float32 the gradient comes from a result whose last place is 1.5e-5.
            self.assert_close(x.grad, special.softmax(values, 1), 4 if dtype == "float32" else 1)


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
