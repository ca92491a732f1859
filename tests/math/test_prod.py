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

    def test_complex_numbers(self):
        arrays = self.draw((2, 3, 4), "complex128")
        self.check(arrays, {"axis": 1})
        self.check_gradients(arrays, {"axis": 1})
        self.check(self.draw((2, 3, 4), "complex64"), {"axis": 1})

    def test_partial_products_beyond_float16(self):
        self.assert_close(paddle.prod(to_device([1024, 1024, 2**-10, 2**-9], "float16")), 2)
