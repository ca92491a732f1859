import numpy as np
import paddle

from tests.support.device import to_device
from tests.support.inputs import Kind, nonzero, normal
from tests.support.op_case import OpCase
from tests.support.reductions import Reduction, over


@over
def norm(x, p=2, **how):
    size = np.abs(x)
    if x.size == 0 or p == 0:
        return np.sum(size != 0, **how) * 1.0
    if np.isinf(p):
        return (np.max if p > 0 else np.min)(size, **how)
    return np.sum(size**p, **how) ** (1 / p)


class TestPNorm(Reduction):
    op = paddle.linalg.vector_norm
    reference = norm
    inputs = [nonzero()]
    options = [*Reduction.options, {"p": 1, "axis": 0}, {"p": 3, "axis": -1}]

    def test_other_orders(self):
        for p in (0, 0.5, -1.5, np.inf, -np.inf):
            for dtype in self._dtypes():
                self.check(self.draw((3, 7), dtype), {"p": p, "axis": 1})
            self.check_gradients(self.draw((3, 7), "float64"), {"p": p, "axis": 1})

    def test_other_orders_of_special_values(self):
        for p in (0, 0.5, -1.5, np.inf, -np.inf):
            self.check(self.draw((40, 7), "float32", Kind.SPECIAL), {"p": p, "axis": 1})

    def test_powers_that_overflow_or_vanish(self):
        values = np.array([[100, -90, 0.5], [1e-3, 2e-3, -1e-4]])
        for p in (20, -20):
            x = to_device(values, "float32", grad=True)
            got, want = self.op(x, p, axis=1), norm(values, 1, p=p)
            got.backward()
            self.assert_close(got, want, scale=0)
            slopes = np.sign(values) * (np.abs(values) / want[:, None]) ** (p - 1)
            self.assert_close(x.grad, slopes, slack=4)

    def test_zeros_get_no_gradient(self):
        for p in (0.5, 1, 2, 3, np.inf):
            x = to_device([[0.0, 0], [0, -2]], grad=True)
            self.op(x, p, axis=1).backward()
            self.assert_close(x.grad, [[0, 0], [0, -1]])

    def test_squares_beyond_float16(self):
        self.assert_close(self.op(to_device([3000, 4000], "float16")), 5000)


class TestFrobeniusNorm(Reduction):
    reference = norm

    def op(x, axis=None, keepdim=False):
        return paddle._C_ops.frobenius_norm(x, [] if axis is None else [axis], keepdim, False)


class TestL1Norm(OpCase):
    op = paddle._C_ops.l1_norm
    inputs = [nonzero()]

    def reference(x):
        return norm(x, p=1)

    def test_in_place(self):
        x = to_device([1.0, -2, 4])
        paddle._C_ops.l1_norm_(x)
        self.assert_close(x, 7)


class TestSquaredL2Norm(OpCase):
    op = paddle._C_ops.squared_l2_norm
    inputs = [normal()]

    def reference(x):
        return np.sum(x**2).reshape(1)


class TestDist(OpCase):
    op = paddle.dist
    inputs = [normal()] * 2
    options = [{"p": 2}, {"p": 3}, {"p": np.inf}]
    broadcasts = True

    def reference(x, y, p):
        return norm(np.asarray(x - y), p=p)
