import numpy as np
import paddle
from paddle import linalg

from tests.support.device import to_device
from tests.support.matrices import SQUARE, MatrixCase, graded


class DeterminantCase(MatrixCase):
    inputs = [graded(rows_moved=1)]
    shapes = [*SQUARE, (4, 4), (2, 0, 0)]


class TestDeterminant(DeterminantCase):
    op = linalg.det
    reference = np.linalg.det

    def test_a_singular_matrix_has_its_cofactors_as_gradient(self):
        a = to_device([[[1.0, 2.0], [2.0, 4.0]], [[0.0, 3.0], [0.0, 0.0]]], grad=True)
        out = linalg.det(a)
        out.backward()
        self.assert_close(out, [0, 0])
        self.assert_close(a.grad, [[[4, -2], [-2, 1]], [[0, 0], [-3, 0]]])

    def test_cofactors_of_columns_that_differ_in_size(self):
        a = to_device(np.diag([1e8, 1, 0]), "float32", grad=True)
        linalg.det(a).backward()
        self.assert_close(a.grad, np.diag([0, 0, 1e8]))

    def test_a_nan_below_a_zero(self):
        self.assert_close(linalg.det(to_device([[0, 1], [np.nan, 1]])), np.nan)


class TestSlogdet(DeterminantCase):
    op = linalg.slogdet

    def reference(a):
        return np.stack(np.linalg.slogdet(a))

    def test_a_determinant_beyond_the_dtype(self):
        self.assert_close(linalg.slogdet(-1e30 * paddle.eye(9)), [-1, 9 * np.log(1e30)])

    def test_a_singular_matrix(self):
        for size in (2, 9):
            self.assert_close(linalg.slogdet(paddle.ones([size, size])), [0, -np.inf])


class TestSlogdetV2(DeterminantCase):
    op = paddle.compat.slogdet
    reference = np.linalg.slogdet
