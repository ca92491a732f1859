import numpy as np
import paddle.nn.functional as F
from scipy import special

from .formula_case import FormulaCase


class TestLossFormulas(FormulaCase):
    def test_soft_margin_loss(self):
        x, y = np.array([[200, 30, -1], [-1, 1, 1]])
        want, gradient = np.logaddexp(0, -x * y), -y * special.expit(-x * y * 1.0)
        self.check(lambda x, y: F.soft_margin_loss(x, y, "none"), [x, y], want, [gradient])

    def test_gaussian_nll_loss_trains_the_variance(self):
        x, variance = self.rng.normal(size=(3, 2)), np.array([2, 0.5, 0.01])
        used = np.maximum(variance, 0.25)[:, None]
        want = 0.5 * (np.log(2 * np.pi * used) + x**2 / used).sum()
        gradients = x / used, 0.5 * (1 / used - x**2 / used**2).sum(1)
        self.check(
            lambda x, variance: F.gaussian_nll_loss(x, 0 * x.detach(), variance, True, 0.25, "sum"),
            [x, variance],
            want,
            gradients,
            scale=1,
        )

    def test_cosines_of_long_vectors_and_of_zero(self):
        x, y = np.array([[[3e12, 4e12], [0, 0]], [[1e12, 0], [0, 0]]])
        gradient = [[0.128e-12, -0.096e-12], [0, 0]]
        self.check(F.cosine_similarity, [x, y], [0.6, 0], [gradient])
        self.check(
            lambda *args: F.cosine_embedding_loss(*args, 0.1, "none"),
            [x[[0, 0]], y[[0, 0]], [1, -1]],
            [0.4, 0.5],
        )

    def test_focal_loss_of_confident_logits(self):
        x, y = np.array([[20, -20, 200, 1], [1, 0, 1, 0]])
        z, share = (
            x * (2.0 * y - 1),
            np.where(y, 0.25, 0.75) * special.expit(-x * (2.0 * y - 1)) ** 0.5,
        )
        want = -share * special.log_expit(z)
        gradient = (2 * y - 1) * (-0.5 * special.expit(z) * want - share * special.expit(-z))
        self.check(
            lambda x, y: F.sigmoid_focal_loss(x, y, gamma=0.5, reduction="none"),
            [x, y],
            want,
            [gradient],
            scale=1e-20,
        )
