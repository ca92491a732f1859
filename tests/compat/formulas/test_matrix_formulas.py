import numpy as np
import paddle
import scipy.linalg
from paddle import linalg
from scipy.spatial.distance import cdist

from tests.support.device import to_device
from tests.support.dtypes import rounded

from .formula_case import FormulaCase, slopes

ROUGH = {"slack": 1e5, "scale": 1}  # for float64 against finite differences


def adjoint(x):
    return x.conj().swapaxes(-1, -2)


class TestMatrixFormulas(FormulaCase):
    def complexes(self, *shape):
        return self.rng.normal(size=shape) + 1j * self.rng.normal(size=shape)

    def check_pinv(self, a, hermitian=False):
        def exact(a):
            return np.linalg.pinv((a + adjoint(a)) / 2 if hermitian else a)

        gradient = slopes(lambda a: exact(a).real.sum(), a)
        self.check(
            lambda a: linalg.pinv(a, hermitian=hermitian),
            [a],
            exact(a),
            [gradient],
            a.dtype.name,
            **ROUGH,
        )

    def test_pinv_of_complex_matrices(self):
        self.check_pinv(self.complexes(2, 2, 3))
        a = self.complexes(3, 3)
        self.check_pinv(a + adjoint(a), hermitian=True)

    def test_pinv_with_repeated_singular_values(self):
        self.check_pinv(2 * np.eye(3, 2))
        self.check_pinv(np.eye(2), hermitian=True)

    def test_pinv_of_a_singular_matrix(self):
        a = np.diag([2.0, 0])
        self.check(linalg.pinv, [a], a / 4, [[[-0.25, 0.25], [0.25, 0]]], scale=1)

    def test_cond(self):
        a = self.complexes(2, 3, 3)
        want = np.linalg.cond(a, "fro").real
        self.check(lambda a: linalg.cond(a, "fro"), [a], want, dtype="complex128", slack=50)
        self.check(lambda a: linalg.cond(a, "fro"), [1e25 * np.eye(2)], 2)

    def test_cholesky_inverse(self):
        lower = np.array([[1, 0], [1, 2.0**-14]])
        want = np.linalg.inv(lower @ lower.T)
        self.check(linalg.cholesky_inverse, [lower], want)
        self.check(lambda u: linalg.cholesky_inverse(u, True), [lower.T], want)

    def test_lu_solve_with_the_adjoint(self):
        a, b = self.complexes(3, 3), self.complexes(3, 2)
        got = linalg.lu_solve(to_device(b), *linalg.lu(to_device(a)), trans="C")
        self.assert_close(got, np.linalg.solve(adjoint(a), b), slack=50)

    def test_reflections(self):
        a, y = self.complexes(2, 4, 3), self.complexes(2, 4, 2)
        packed, tau = np.linalg.qr(a, "raw")
        x, q = to_device(packed.swapaxes(1, 2)), np.linalg.qr(a).Q
        how = {"dtype": "complex128", "scale": 1}
        self.check(linalg.householder_product, [x, tau], q, **how)
        self.check(
            lambda *args: linalg.ormqr(*args, transpose=True), [x, tau, y], adjoint(q) @ y, **how
        )
        self.assert_close(x, packed.swapaxes(1, 2), slack=0)

    def test_matrix_exp(self):
        turns = np.array([0, 0.3, 7.8, 31])[:, None, None] * np.array([[0, 1], [-1, 0]])
        for dtype in ("float32", "float64"):
            a = rounded(turns, dtype)
            gradient = [scipy.linalg.expm_frechet(each.T, np.ones((2, 2)))[1] for each in a]
            self.check(
                linalg.matrix_exp, [a], scipy.linalg.expm(a), [gradient], dtype, False, scale=1
            )
            self.check(linalg.matrix_exp, [a], scipy.linalg.expm(a), dtype=dtype, scale=1)

    def test_vector_norm_over_several_axes(self):
        x = np.zeros((2, 2, 2))
        x[:, 0] = 1e20
        want, gradient = [[[4 ** (1 / 3) * 1e20], [0]]], (x > 0) * 4 ** (-2 / 3)
        self.check(lambda x: linalg.vector_norm(x, 3, [0, -1], True), [x], want, [gradient])

    def test_cdist_by_a_matrix_product(self):
        x, y = (rounded(self.rng.normal(1e3, 1, (n, 8)), "float32") for n in (30, 4))
        self.check(paddle.cdist, [x, y], cdist(x, y))
        points = np.ones((30, 2))
        self.check(paddle.cdist, [points, points], np.zeros((30, 30)), [0 * points] * 2)
        self.assertEqual(paddle.cdist(paddle.ones([5, 2, 0]), paddle.ones([3, 0])).shape, [5, 2, 3])

    def test_inner_with_one_element(self):
        self.check(paddle.inner, [[2], [[1], [3]]], [2, 6])
