import itertools

import numpy as np
import paddle

from tests.support.definitions import DefinitionCase
from tests.support.device import to_device, to_host
from tests.support.dtypes import TOLERANCE, rounded


class TestEig(DefinitionCase):
    def check(self, a, dtype, compares_values=True):
        a = rounded(a, dtype)
        values, vectors = map(to_host, paddle.linalg.eig(to_device(a, dtype)))
        allowed = 20 * TOLERANCE[dtype] * np.abs(a).max() * a.shape[-1]
        np.testing.assert_allclose(a @ vectors, vectors * values[..., None, :], 0, allowed)
        np.testing.assert_allclose(np.linalg.norm(vectors, axis=-2), 1, 20 * TOLERANCE[dtype])
        if compares_values:
            for found in (values, to_host(paddle.linalg.eigvals(to_device(a, dtype)))):
                gaps = np.abs(found[..., None] - np.linalg.eigvals(a)[..., None, :])
                self.assertLess(max(gaps.min(-1).max(), gaps.min(-2).max()), allowed)
        return values

    def test_sizes_and_dtypes(self):
        for shape, dtype in itertools.product(
            [(1, 1), (5, 2, 2), (2, 3, 5, 5), (40, 9, 9), (2, 35, 35)],
            ("float32", "float64", "complex64", "complex128"),
        ):
            self.check(
                self.normal(*shape) + (1j * self.normal(*shape) if "complex" in dtype else 0), dtype
            )

    def test_a_real_matrix_has_real_values_and_conjugate_pairs(self):
        for n in (7, 20):
            values = self.check(self.normal(n, n), "float64")
            np.testing.assert_array_equal(np.sort(values), np.sort(values.conj()))

    def test_hard_matrices(self):
        cycle, jordan = np.roll(np.eye(6), 1, 0), np.eye(6, k=1) + np.eye(6)
        for a in (
            cycle,
            np.zeros((3, 3)),
            np.ones((5, 5)),
            jordan,
            jordan.T,
            1e200 * cycle,
            1e-200 * cycle,
        ):
            self.check(a, "float64", compares_values=False)
        scales, a = 2.0 ** (20 * np.arange(5)), self.normal(5, 5)
        uneven = to_host(paddle.linalg.eigvals(to_device(a * scales / scales[:, None])))
        np.testing.assert_allclose(np.sort(uneven), np.sort(np.linalg.eigvals(a)), 1e-10)

    def test_gradient(self):
        def measure(library, a):
            values, vectors = library.linalg.eig(a)
            return (abs(vectors) ** 3 * abs(values)).sum(-1)

        self.assert_is(
            lambda a: measure(paddle, a), lambda a: measure(np, a), [self.normal(4, 4)], slack=1e3
        )

    def test_a_matrix_that_is_not_finite(self):
        for n in (3, 40):
            with self.assertRaisesRegex(ValueError, "finite|NaN"):
                paddle.linalg.eigvals(paddle.full([n, n], np.nan)).numpy()
