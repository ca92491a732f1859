import itertools

import numpy as np
import paddle
from paddle import linalg

from tests.support.device import to_device
from tests.support.matrices import MatrixCase, adjoint, graded, sides

SINGULAR = [[1.0, 2.0], [2.0, 4.0]]


class SystemCase(MatrixCase):
    inputs = [graded(), sides()]

    def test_batches_broadcast(self):
        for (a, b), options in self.each([((2, 1), (3,)), ((), (2,)), ((2,), (1,))]):
            arrays = [self.draw((*a, 4, 4), "float64")[0], self.draw((*b, 4, 4), "float64")[1]]
            self.check(arrays, options)
            self.check_gradients(arrays, options)


class TestSolve(SystemCase):
    op = linalg.solve
    reference = np.linalg.solve
    inputs = [graded(rows_moved=1), sides()]

    def test_vectors(self):
        self.reference = lambda a, b: np.linalg.solve(a, b[..., None])[..., 0]
        for a, b in [((3, 3), (3,)), ((2, 3, 3), (3,)), ((3, 3, 3), (3, 3))]:
            arrays = [self.draw(a, "float64")[0], (self.rng.normal(size=b), "float64")]
            self.check(arrays, {})
            self.check_gradients(arrays, {})

    def test_a_singular_matrix_is_named(self):
        for size in (2, 9):
            stack = to_device([np.eye(size), np.ones((size, size))])
            with self.assertRaisesRegex(ValueError, "matrix 1 of the batch is not invertible"):
                linalg.solve(stack, stack)
            with self.assertRaisesRegex(ValueError, "the matrix is not invertible"):
                linalg.solve(stack[1], stack[1])

    def test_more_matrices_than_a_grid_has_rows(self):
        self.check(self.draw((66000, 2, 2), "float32"), {})


class TestTriangularSolve(SystemCase):
    op = linalg.triangular_solve
    options = [
        {"upper": upper, "transpose": transpose, "unitriangular": upper != transpose}
        for upper, transpose in itertools.product((False, True), repeat=2)
    ]

    def reference(a, b, upper, transpose, unitriangular):
        a = np.triu(a, int(unitriangular)) if upper else np.tril(a, -int(unitriangular))
        a = a + unitriangular * np.eye(a.shape[-1])
        return np.linalg.solve(np.swapaxes(a, -1, -2) if transpose else a, b)


class TestCholeskySolve(SystemCase):
    options = [{"upper": False}, {"upper": True}]

    def op(factor, b, upper):
        return linalg.cholesky_solve(b, factor, upper)

    def reference(factor, b, upper):
        lower = np.tril(adjoint(factor) if upper else factor)
        return np.linalg.solve(lower @ adjoint(lower), b)


class TestLuSolve(MatrixCase):
    inputs = [graded(), sides()]
    options = [{"trans": "N"}, {"trans": "T"}]

    def op(packed, b, trans):
        # Swapping each row in turn with the last moves the last to the top.
        pivots = paddle.full(packed.shape[:-1], packed.shape[-1], "int32")
        return linalg.lu_solve(b, packed, pivots, trans)

    def reference(packed, b, trans):
        product = (np.tril(packed, -1) + np.eye(packed.shape[-1])) @ np.triu(packed)
        a = np.roll(product, -1, -2)
        return np.linalg.solve(a if trans == "N" else np.swapaxes(a, -1, -2), b)

    def test_a_pivot_out_of_range(self):
        with self.assertRaisesRegex(IndexError, "index 2 "):
            linalg.lu_solve(paddle.eye(2), paddle.eye(2), to_device([1, 3], "int32")).numpy()


class TestInverse(MatrixCase):
    op = linalg.inv
    reference = np.linalg.inv
    inputs = [graded(rows_moved=1)]

    def test_a_singular_matrix(self):
        with self.assertRaisesRegex(ValueError, "not invertible"):
            linalg.inv(to_device(SINGULAR))

    def test_a_nan_stays_in_its_matrix(self):
        for size in (2, 9):
            got = linalg.inv(to_device([np.full((size, size), np.nan), 2 * np.eye(size)]))
            self.assert_close(got, [np.full((size, size), np.nan), np.eye(size) / 2])


class TestMatrixPower(MatrixCase):
    op = linalg.matrix_power
    inputs = [graded(rows_moved=1)]
    options = [{"n": n} for n in (6, 0, 1, -3)]
    shapes = [(2, 3, 3), (7, 7), (0, 2, 2)]

    def reference(a, n):
        return np.linalg.matrix_power(a, n)

    def test_only_a_negative_power_needs_an_inverse(self):
        self.assert_close(linalg.matrix_power(to_device(SINGULAR), 2), 5 * np.array(SINGULAR))
        with self.assertRaisesRegex(ValueError, "not invertible"):
            linalg.matrix_power(to_device(SINGULAR), -1)
