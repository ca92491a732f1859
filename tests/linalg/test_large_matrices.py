"""Each library routine, and the largest matrices that a block takes, by their residuals."""

import itertools

import numpy as np
from paddle import linalg

from tests.support.device import DeviceCase, needs_gpu, to_device, to_host
from tests.support.dtypes import COMPLEXES, TOLERANCE, rounded
from tests.support.matrices import adjoint

DTYPES = ("float32", "float64", *COMPLEXES)
SQUARE = [(300, 33, 33), (3, 100, 100), (2, 200, 200), (301, 301)]
RECTANGULAR = [*SQUARE, (2, 300, 120), (120, 300), (5000, 3), (5, 20, 90)]


@needs_gpu
class TestLargeMatrices(DeviceCase):
    def matrices(self, shapes):
        for shape, self.dtype in itertools.product(shapes, DTYPES):
            real, imag = self.rng.normal(size=(2, *shape))
            yield rounded(real + 1j * imag if self.dtype in COMPLEXES else real, self.dtype)

    def run_op(self, op, *arrays, **options):
        results = op(*(to_device(a, self.dtype) for a in arrays), **options)
        return [to_host(x) for x in results] if isinstance(results, tuple) else to_host(results)

    def assert_near(self, got, want, size=None):
        error = np.linalg.norm(got - want) / (size or np.linalg.norm(want))
        self.assertLess(error, 4 * TOLERANCE[self.dtype], (self.dtype, got.shape))

    def assert_orthonormal(self, q):
        products = adjoint(q) @ q
        self.assert_near(products, np.broadcast_to(np.eye(q.shape[-1]), products.shape))

    def test_solve(self):
        for a in self.matrices(SQUARE):
            for b in (a[..., :1] + 1, a[..., ::-1] + 1):
                x = self.run_op(linalg.solve, a, b)
                self.assert_near(a @ x, b, np.linalg.norm(np.abs(a) @ np.abs(x)))

    def test_triangular_solve(self):
        for a, upper, transpose in itertools.product(
            self.matrices(SQUARE[::3]), *[(False, True)] * 2
        ):
            self.dtype = "complex128" if np.iscomplexobj(a) else "float64"
            a = a + 50 * np.eye(len(a.T))
            x = self.run_op(linalg.triangular_solve, a, a, upper=upper, transpose=transpose)
            triangle = np.triu(a) if upper else np.tril(a)
            self.assert_near((triangle.swapaxes(-1, -2) if transpose else triangle) @ x, a)

    def test_lu(self):
        for a in self.matrices(RECTANGULAR[:-2]):
            p, lower, upper = self.run_op(lambda x: tuple(linalg.lu_unpack(*linalg.lu(x))), a)
            self.assert_near(p @ lower @ upper, a)

    def test_cholesky(self):
        for a in self.matrices(SQUARE):
            a = a @ adjoint(a) + len(a.T) * np.eye(len(a.T))
            self.assert_near(self.run_op(linalg.cholesky, a), np.linalg.cholesky(a))

    def test_qr(self):
        for a in self.matrices(RECTANGULAR):
            for mode in ("reduced", "complete")[: 1 + (a.shape[-2] < 1000)]:
                q, r = self.run_op(linalg.qr, a, mode=mode)
                self.assert_near(q @ np.triu(r), a)
                self.assert_orthonormal(q)

    def assert_svd(self, a, full):
        u, s, vh = self.run_op(lambda x: tuple(linalg.svd(x, full)), a)
        k = s.shape[-1]
        self.assert_near(s, np.linalg.svd(a, compute_uv=False), np.linalg.norm(a) or 1)
        self.assert_near(u[..., :k] * s[..., None, :] @ vh[..., :k, :], a, np.linalg.norm(a) or 1)
        self.assert_orthonormal(u)
        self.assert_orthonormal(adjoint(vh))

    def test_svd(self):
        for a in self.matrices(RECTANGULAR):
            self.assert_svd(a, full=False)
            if self.dtype not in COMPLEXES:
                self.assert_near(self.run_op(linalg.svdvals, a), np.linalg.svd(a, compute_uv=False))

    def test_full_svd_of_every_rank(self):
        for a in self.matrices([(150, 120), (60, 40)]):
            for matrix in (a, a[:, :5] @ a[:5], a * 0, np.ones_like(a), np.eye(*a.shape)):
                self.assert_svd(matrix, full=True)

    def test_eigh(self):
        for a in self.matrices([*SQUARE, (9, 32, 32)]):
            a = a + adjoint(a)
            values, vectors = self.run_op(lambda x: tuple(linalg.eigh(x)), a)
            self.assert_near(vectors * values[..., None, :] @ adjoint(vectors), a)
            self.assert_orthonormal(vectors)
            self.assert_near(self.run_op(linalg.eigvalsh, a), np.linalg.eigvalsh(a))

    def test_matrices_that_are_not_finite(self):
        a = to_device(np.full((150, 150), np.nan))
        for result in (*linalg.svd(a), *linalg.eigh(a), linalg.svdvals(a)):
            self.assertTrue(np.isnan(to_host(result)).all())
