import itertools

import numpy as np
import paddle
from paddle import linalg

from tests.support.device import DeviceCase, dtype_of, on_cpu, to_device, to_host
from tests.support.dtypes import INEXACT
from tests.support.matrices import RECTANGULAR, MatrixCase, adjoint, graded

DRIVERS = ("gels", "gelsy", "gelsd", "gelss")


def hermitian_part(a):
    return a + a.mT.conj()


class TestSvd(MatrixCase):
    """The phase of each pair of vectors is arbitrary, so what is compared does not depend on it."""

    inputs = [graded(rows_moved=1)]
    shapes = RECTANGULAR
    slack = 8.0

    def op(a):
        u, s, vh = linalg.svd(a)
        return s, u @ vh, u[..., :1] @ vh[..., :1, :]

    def reference(a):
        u, s, vh = np.linalg.svd(a, full_matrices=False)
        return s, u @ vh, u[..., :1] @ vh[..., :1, :]

    def assert_decomposes(self, a, dtype):
        for full in (False, True):
            u, s, vh = linalg.svd(to_device(a, dtype), full)
            k = min(a.shape)
            self.assert_close(s, np.linalg.svd(a, compute_uv=False))
            self.assertEqual([u.shape[1], vh.shape[0]], list(a.shape) if full else [k, k])
            self.assert_close(u[:, :k] * s.astype(dtype) @ vh[:k], a, self.slack)
            for vectors in (to_host(u), adjoint(to_host(vh))):
                products = adjoint(vectors) @ vectors
                np.testing.assert_allclose(products, np.eye(len(products)), atol=2e-6)

    def test_singular_matrices_have_orthonormal_vectors(self):
        rank_two = self.rng.normal(size=(9, 2)) @ self.rng.normal(size=(2, 6))
        for a in (rank_two, rank_two.T, np.zeros((3, 2)), np.ones((4, 4)), -np.eye(3)):
            self.assert_decomposes(a, "float32")
            self.assert_decomposes(a * (1 + 2j), "complex64")

    def test_sizes_whose_squares_are_beyond_the_dtype(self):
        for size in (1e-30, 1e30):
            self.assert_decomposes(self.rng.normal(size=(4, 3)) * size, "float32")

    def test_a_matrix_that_is_not_finite_spoils_only_itself(self):
        for part in linalg.svd(to_device([np.eye(2), [[1, np.inf], [0, 1]], [[np.nan] * 2] * 2])):
            self.assertTrue(np.isfinite(to_host(part)[0]).all())
            self.assertTrue(np.isnan(to_host(part)[1:]).all())

    def test_gradients_through_one_output(self):
        for position, shape in itertools.product(range(3), [(4, 2), (2, 4)]):
            self.op = lambda a, at=position: linalg.svd(a)[at].abs()
            self.reference = lambda a, at=position: np.abs(np.linalg.svd(a, False)[at])
            self.check_gradients(self.draw(shape, "complex128"), {})

    def test_equal_values_have_a_gradient(self):
        a = to_device(np.eye(3), grad=True)
        linalg.svd(a, full_matrices=True)[1].backward()
        self.assert_close(a.grad, np.eye(3))


class TestSvdvals(MatrixCase):
    op = linalg.svdvals
    inputs = [graded(rows_moved=1)]
    shapes = [(2, 4, 3), (2, 3, 5), (1, 1), (70, 3)]

    def reference(a):
        return np.linalg.svd(a, compute_uv=False)


class TestEigh(MatrixCase):
    inputs = [graded()]
    options = [{"UPLO": "L"}, {"UPLO": "U"}]
    shapes = [(2, 3, 3), (1, 1), (2, 1, 4, 4), (0, 2, 2)]
    slack = 8.0

    def op(a, UPLO):
        values, vectors = linalg.eigh(hermitian_part(a), UPLO)
        first = vectors[..., :1]
        return values, first @ first.mT.conj()

    def reference(a, UPLO):
        values, vectors = np.linalg.eigh(a + adjoint(a), UPLO)
        return values, vectors[..., :1] @ adjoint(vectors[..., :1])

    def test_values_of_both_signs_from_one_triangle(self):
        a = self.rng.normal(size=(5, 5)) + 1j * self.rng.normal(size=(5, 5))
        for matrix, triangle in itertools.product([a, np.eye(4)[::-1], np.zeros((2, 2))], "LU"):
            values, vectors = linalg.eigh(to_device(matrix), triangle)
            exact, basis = np.linalg.eigh(matrix, triangle)
            self.assert_close(values, exact)
            found = to_host(vectors)
            np.testing.assert_allclose(
                found * exact @ adjoint(found), basis * exact @ adjoint(basis), atol=1e-13
            )

    def test_equal_values_have_a_gradient(self):
        a = to_device(np.eye(3), grad=True)
        linalg.eigh(a)[0].backward()
        self.assert_close(a.grad, np.eye(3))


class TestEigvalsh(MatrixCase):
    inputs = [graded()]

    def op(a):
        return linalg.eigvalsh(hermitian_part(a))

    def reference(a):
        return np.linalg.eigvalsh(a + adjoint(a))


class TestMatrixRank(DeviceCase):
    def test_by_default_rounding_error_does_not_count(self):
        factors = self.rng.integers(-3, 4, (3, 6, 4)) * (np.arange(4) < [[[0]], [[2]], [[4]]])
        stack = factors @ adjoint(factors)
        for dtype, hermitian in itertools.product(INEXACT, (False, True)):
            got = linalg.matrix_rank(to_device(stack, dtype), hermitian=hermitian)
            self.assertEqual(dtype_of(got), "int64")
            self.assert_close(got, np.linalg.matrix_rank(stack))

    def test_tolerances(self):
        a = to_device(np.diag([8, -2, 1e-9]), "float32")
        cases = [
            ({"tol": 0.0}, 3),
            ({"tol": 2.0}, 1),
            ({"tol": to_device([0.0, 1.0, 9.0])}, [3, 2, 0]),
            ({"atol": to_device([0.0, 1e-12, 3.0])}, [2, 3, 1]),
            ({"rtol": 0.5}, 1),
            ({"atol": 1.0, "rtol": to_device([0.0, 0.5])}, [2, 1]),
        ]
        for (options, want), hermitian in itertools.product(cases, (False, True)):
            self.assert_close(linalg.matrix_rank(a, hermitian=hermitian, **options), want)

    def test_empty_matrices(self):
        self.assert_close(linalg.matrix_rank(paddle.zeros([3, 0, 2])), [0, 0, 0])


class TestLstsq(DeviceCase):
    def test_against_numpy_with_the_shapes_of_the_cpu(self):
        for shape, driver, dtype in itertools.product(
            [(2, 5, 3), (3, 5), (3, 3)], DRIVERS, ("float32", "float64")
        ):
            a = graded().sample(self.rng, shape, shape)
            b = self.rng.normal(size=(*shape[:-1], 2))
            got = linalg.lstsq(to_device(a, dtype), to_device(b, dtype), driver=driver)
            with on_cpu():
                theirs = linalg.lstsq(to_device(a, dtype), to_device(b, dtype), driver=driver)
            x = np.linalg.pinv(a) @ b
            exact = x, ((a @ x - b) ** 2).sum(-2), np.linalg.matrix_rank(a), np.linalg.svd(a)[1]
            for ours, other, want in zip(got, theirs, exact, strict=True):
                self.assertEqual((ours.shape, ours.dtype), (other.shape, other.dtype))
                if ours.size:
                    self.assert_close(ours, want, 4)

    def test_a_deficient_rank_gives_the_shortest_solution(self):
        a, b = np.ones((4, 2)), self.rng.normal(size=(4, 1))
        for cutoff in (None, -1.0):
            x, residuals, rank, _ = linalg.lstsq(to_device(a), to_device(b), cutoff, "gelsd")
            self.assert_close(x, np.linalg.lstsq(a, b)[0])
            self.assertEqual((residuals.size, rank.item()), (0, 1))
