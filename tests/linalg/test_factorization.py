import numpy as np
import paddle
import scipy.linalg
from paddle import linalg

from tests.support.device import to_device
from tests.support.matrices import RECTANGULAR, MatrixCase, adjoint, graded


class TestCholesky(MatrixCase):
    inputs = [graded()]
    options = [{"upper": False}, {"upper": True}]

    def op(a, upper):
        return linalg.cholesky(a + a.mT.conj(), upper)

    def reference(a, upper):
        lower = np.linalg.cholesky(a + adjoint(a))
        return adjoint(lower) if upper else lower

    def test_only_one_triangle_is_read(self):
        a = to_device([[4.0, np.nan], [2.0, 10.0]])
        self.assert_close(linalg.cholesky(a), [[2, 0], [1, 3]])
        self.assert_close(linalg.cholesky(a.T, upper=True), [[2, 1], [0, 3]])

    def test_an_indefinite_matrix_is_named(self):
        for size in (2, 9):
            stack = to_device([np.eye(size), 1 - np.eye(size) / 2])
            with self.assertRaisesRegex(ValueError, "matrix 1 of the batch is not positive def"):
                linalg.cholesky(stack)
            with self.assertRaisesRegex(ValueError, "the matrix is not positive definite"):
                linalg.cholesky(stack[1])


class TestLu(MatrixCase):
    op = linalg.lu
    inputs = [graded(rows_moved=1)]
    shapes = [(2, 4, 3), (2, 3, 5), (1, 1), (2, 7, 7), (8, 2)]

    def reference(a):
        packed, pivots = zip(
            *map(scipy.linalg.lu_factor, a.reshape(-1, *a.shape[-2:])), strict=True
        )
        return np.reshape(packed, a.shape), np.reshape(pivots, (*a.shape[:-2], -1)) + 1

    def test_the_first_zero_pivot_is_reported(self):
        for size in (3, 9):
            _, _, info = linalg.lu(to_device([np.eye(size), np.ones((size, size))]), get_infos=True)
            self.assert_close(info, [0, 2])

    def test_without_pivoting(self):
        for size in (2, 9):
            lower = np.eye(size) + 2 * np.eye(size, k=-1)
            packed, pivots = linalg.lu(to_device(3 * lower), pivot=False)
            self.assert_close(packed, lower + 2 * np.eye(size))
            self.assert_close(pivots, np.arange(size) + 1)


class TestLuUnpack(MatrixCase):
    inputs = [graded()]
    shapes = RECTANGULAR

    def op(packed):
        pivots = paddle.full([*packed.shape[:-2], min(packed.shape[-2:])], 1, "int32")
        return linalg.lu_unpack(packed, pivots)[1:]

    def reference(packed):
        k = min(packed.shape[-2:])
        lower = np.tril(packed, -1) + np.eye(*packed.shape[-2:])
        return lower[..., :k], np.triu(packed)[..., :k, :]

    def test_the_three_factors_multiply_to_the_matrix(self):
        for shape in [(2, 5, 3), (3, 8), (2, 9, 9)]:
            a = self.rng.normal(size=shape)
            p, lower, upper = linalg.lu_unpack(*linalg.lu(to_device(a)))
            self.assert_close(p @ lower @ upper, a)

    def test_what_is_not_asked_for_is_empty(self):
        factors = linalg.lu(paddle.eye(2))
        self.assertEqual([x.size for x in linalg.lu_unpack(*factors, False, True)], [4, 0, 0])
        self.assertEqual([x.size for x in linalg.lu_unpack(*factors, True, False)], [0, 4, 4])


class TestQr(MatrixCase):
    op = linalg.qr
    reference = np.linalg.qr
    inputs = [graded()]
    options = [{"mode": "reduced"}, {"mode": "r"}]
    shapes = [*RECTANGULAR, (40, 5)]

    def test_complete(self):
        for shape in [(2, 5, 2), (2, 4), (3, 0)]:
            self.check(self.draw(shape, "float64"), {"mode": "complete"})
        q, r = linalg.qr(to_device(np.eye(3, 2), grad=True), "complete")
        with self.assertRaisesRegex(ValueError, "no gradient for a tall matrix"):
            (q @ r).backward()

    def test_zero_columns_and_extreme_sizes(self):
        a = self.rng.normal(size=(4, 3)) * [0, 1, 1]
        for size in (1e-30, 1e30):
            self.check([(a * size, "float64")], {})
            self.assert_close(linalg.qr(to_device(a * size, "float32"))[0], np.linalg.qr(a)[0], 4)
