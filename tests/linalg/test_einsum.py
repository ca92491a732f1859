import numpy as np
import paddle

from tests.support.device import to_device
from tests.support.dtypes import FLOATS, rounded
from tests.support.inputs import normal
from tests.support.op_case import OpCase


def factor(shape):
    """Libraries differ in where inf * 0 and inf - inf arise."""
    return normal(shape=shape, special=(0,))


class TestEinsum(OpCase):
    inputs = [factor(lambda s: s), factor(lambda s: s[::-1])]
    shapes = [(3, 4, 5), (1, 8, 16), (2, 0, 3)]
    options = [{"equation": each} for each in ("ijk,kjl->li", "ijk,kji->j", "ijk,kmn->nij")]
    slack = 2.0  # a label that one operand has is summed over first, and rounded

    def op(*operands, equation):
        return paddle.einsum(equation, *operands)

    def reference(*operands, equation):
        return np.einsum(equation, *operands)

    def test_equations(self):
        cases = {
            "ij->ji": [(2, 3)],
            "ijk->j": [(2, 3, 4)],
            "ii->": [(3, 3)],
            "iji->ji": [(3, 2, 3)],
            ",->": [(), ()],
            "i,j->ij": [(2,), (3,)],
            "i,i->": [(5,), (5,)],
            "i,j->": [(2,), (3,)],
            "iij,jk->ki": [(2, 2, 3), (3, 4)],
            "bij,bjk->bik": [(1, 2, 3), (4, 3, 2)],
            "ij,jk->ik": [(2, 1), (3, 4)],
            "bqhd,bkhd->bhqk": [(2, 3, 2, 4), (2, 5, 2, 4)],
            "bhqk,bkhd->bqhd": [(2, 2, 3, 5), (2, 5, 2, 4)],
            "...ij,...j->...i": [(2, 1, 3, 4), (5, 4)],
            "ij,jk,kl->il": [(2, 3), (3, 4), (4, 2)],
        }
        for equation, shapes in cases.items():
            self.inputs = [normal()] * len(shapes)
            self._combination = equation
            arrays = [(np.asarray(self.rng.normal(size=shape)), "float64") for shape in shapes]
            self.check(arrays, {"equation": equation})
            self.check_gradients(arrays, {"equation": equation})

    def test_sizes_that_differ(self):
        with self.assertRaises(ValueError):
            paddle.einsum("ij,jk->ik", to_device(np.ones((2, 3))), to_device(np.ones((4, 2))))


class TestDot(OpCase):
    op = paddle.dot
    inputs = [factor(lambda s: s)] * 2
    shapes = [(9, 7), (7,), (1,), (0,), (3, 1), (2, 0), (700,), (5, 64)]

    def reference(x, y):
        return (x * y).sum(-1)

    def test_long_rows(self):
        """They are cut into parts. Nothing cancels, so a lost or rounded part would show."""
        for shape, dtype, options in self.each([(2, 8201), (70001,)], self._dtypes(FLOATS)):
            arrays = [(rounded(self.rng.uniform(0, 1, shape), dtype), dtype) for _ in "xy"]
            self.check(arrays, options)


class TestKron(OpCase):
    op = paddle.kron
    reference = np.kron
    inputs = [factor(lambda s: s[: len(s) // 2]), factor(lambda s: s[len(s) // 2 :])]
    shapes = [(2, 3, 4, 5), (3, 2), (2, 3, 4), (4,), (2, 1, 3, 2, 2, 1), (0, 2, 3, 2)]

    def test_gradients_of_a_real_and_a_complex_factor(self):
        real, complex_ = (self.draw(self.shapes[0], dtype) for dtype in ("float64", "complex128"))
        self.check_gradients([real[0], complex_[1]], {})
        self.check_gradients([complex_[0], real[1]], {})


class TestBilinear(OpCase):
    op = paddle.nn.functional.bilinear
    # A case's shape is (batch, outputs, width of x, width of y).
    inputs = [
        factor(lambda s: (s[0], s[2])),
        factor(lambda s: (s[0], s[3])),
        factor(lambda s: s[1:]),
        factor(lambda s: (1, s[1])),
    ]
    shapes = [(3, 4, 5, 2), (1, 1, 1, 1), (9, 1, 8, 16)]
    slack = 2.0  # x @ weight is rounded

    def reference(x, y, weight, bias):
        return np.einsum("ni,oij,nj->no", x, weight, y) + bias
