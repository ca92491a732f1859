"""paddle.distribution draws its samples from the device's kernels."""

import numpy as np
from paddle import distribution as D
from scipy import stats

from tests.support.device import to_device, to_host
from tests.support.randomness import RandomCase

COUNT = 4000
SHARES = [0.2, 0.5, 0.3]
COVARIANCE = [[2.0, 1.0], [1.0, 3.0]]

# Each with its parameters, and what SciPy calls the same.
SCALAR = [
    (D.Bernoulli, [0.3], stats.bernoulli(0.3)),
    (D.Beta, [0.5, 2], stats.beta(0.5, 2)),
    (D.Binomial, [12, 0.3], stats.binom(12, 0.3)),
    (D.Cauchy, [1, 2], stats.cauchy(1, 2)),
    (D.Chi2, [3], stats.chi2(3)),
    (D.Exponential, [2], stats.expon(scale=0.5)),
    (D.Gamma, [0.7, 2], stats.gamma(0.7, scale=0.5)),
    (D.Geometric, [0.3], stats.geom(0.3, loc=-1)),
    (D.Gumbel, [1, 2], stats.gumbel_r(1, 2)),
    (D.Laplace, [1, 2], stats.laplace(1, 2)),
    (D.LogNormal, [0, 0.5], stats.lognorm(0.5)),
    (D.Normal, [1, 2], stats.norm(1, 2)),
    (D.Poisson, [4], stats.poisson(4)),
    (D.StudentT, [5, 1, 2], stats.t(5, 1, 2)),
    (D.Uniform, [1, 3], stats.uniform(1, 2)),
]


def tensor(values):
    return to_device(values, "float32")


class TestDistributions(RandomCase):
    def sample(self, distribution):
        drawn = distribution.sample([COUNT])
        self.assertTrue(drawn.place.is_custom_place())
        return to_host(drawn)

    def test_scalars(self):
        for kind, parameters, exact in SCALAR:
            with self.subTest(kind.__name__):
                self.assert_follows(self.sample(kind(*(tensor([p]) for p in parameters))), exact)

    def test_categorical(self):
        drawn = self.sample(D.Categorical(tensor(np.log(SHARES))))
        self.assert_follows(drawn, stats.rv_discrete(values=(range(3), SHARES)))

    def test_multinomial(self):
        counts = self.sample(D.Multinomial(5, tensor(SHARES)))
        self.assertTrue((counts.sum(1) == 5).all())
        self.assert_follows(counts[:, 2], stats.binom(5, SHARES[2]))

    def test_dirichlet(self):
        self.assert_follows(self.sample(D.Dirichlet(tensor([1, 2, 3])))[:, 1], stats.beta(2, 4))

    def test_multivariate_normal(self):
        normal = D.MultivariateNormal(tensor([1, -1]), covariance_matrix=tensor(COVARIANCE))
        self.assert_follows(self.sample(normal).sum(1), stats.norm(0, np.sum(COVARIANCE) ** 0.5))
        exact = stats.multivariate_normal([1, -1], COVARIANCE)
        self.assert_close(normal.log_prob(tensor([0.5, 2])), exact.logpdf([0.5, 2]))

    def test_correlation_matrices(self):
        factors = self.sample(D.LKJCholesky(2, tensor(2))).reshape(COUNT, 2, 2)
        self.assert_follows((factors[:, 1, 0] + 1) / 2, stats.beta(2, 2))
