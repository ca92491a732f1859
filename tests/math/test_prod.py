import numpy as np
import paddle

from tests.support.device import to_device
from tests.support.inputs import Input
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

    def test_gradient_where_the_product_is_out_of_range(self):
        for dtype, tiny in ("float32", 1e-30), ("float64", 1e-200), ("complex64", 1e-30):
            rows = np.array([[tiny, -tiny], [1 / tiny, 3 / tiny]])
            x = to_device(rows, dtype, grad=True)
            paddle.prod(x, 1).backward()
            self.assert_close(x.grad, rows[:, ::-1], scale=0)

    def test_gradient_with_infinities_and_nans(self):
        inf, nan = np.inf, np.nan
        x = to_device([[-inf, 2, 3], [nan, 2, 3], [inf, 0, 2], [inf, -inf, 1]], grad=True)
        paddle.prod(x, 1).backward()
        self.assert_close(
            x.grad, [[6, -inf, -inf], [6, nan, nan], [0, inf, nan], [-inf, inf, -inf]]
        )

    def test_the_order_of_the_factors_cannot_overflow(self):
        x = to_device(np.tile([2.0**100, 2.0**-100], 3000), "float32", grad=True)
        product = paddle.prod(x)
        product.backward()
        self.assert_close(product, 1)
        self.assert_close(x.grad, np.tile([2.0**-100, 2.0**100], 3000), scale=0)

    def test_complex_numbers(self):
        arrays = self.draw((2, 3, 4), "complex128")
        self.check(arrays, {"axis": 1})
        self.check_gradients(arrays, {"axis": 1})
        self.check(self.draw((2, 3, 4), "complex64"), {"axis": 1})

    def test_partial_products_beyond_float16(self):
        self.assert_close(paddle.prod(to_device([1024, 1024, 2**-10, 2**-9], "float16")), 2)
