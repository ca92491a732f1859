import numpy as np
import paddle
from paddle import distribution as D
from scipy import special, stats

from tests.support.device import to_device
from tests.support.dtypes import rounded

from .formula_case import FormulaCase

INF = np.inf


def kl(p, q, support):
    return special.rel_entr(p.pmf(support[:, None]), q.pmf(support[:, None])).sum(0)


class TestDistributionFormulas(FormulaCase):
    def agree(self, ours, scipys, *columns, graph=True):
        columns = [rounded(column, "float32") for column in columns]
        self.check(ours, columns, scipys(*columns), graph=graph, slack=10)

    def test_poisson(self):
        rates, counts = [0, 0, 2, 1e6], [0, 1, -1, 1e6]
        self.agree(
            lambda r, k: D.Poisson(r).log_prob(k),
            lambda r, k: stats.poisson.logpmf(k, r),
            rates,
            counts,
        )
        self.agree(lambda r: D.Poisson(r).entropy(), stats.poisson.entropy, [0, 0.5, 300])
        self.agree(
            lambda p, q: D.Poisson(p).kl_divergence(D.Poisson(q)),
            special.kl_div,
            [0, 2, 3],
            [1, 0, 5],
        )

    def test_binomial(self):
        self.agree(
            lambda k, n, p: D.Binomial(n, p).log_prob(k),
            stats.binom.logpmf,
            [6, 0, 5, 1, 5e5, 0],
            [5, 5, 5, 5, 1e6, 1e7],
            [0.5, 0, 1, 0, 0.5, 1e-9],
        )
        self.agree(lambda n, p: D.Binomial(n, p).entropy(), stats.binom.entropy, [2, 9], [0.3, 0.5])
        self.agree(
            lambda n, p, q: D.Binomial(n, p).kl_divergence(D.Binomial(n, q)),
            lambda n, p, q: kl(stats.binom(n, p), stats.binom(n, q), np.arange(10)),
            [2, 9],
            [0, 0.5],
            [0.5, 0.25],
        )

    def test_classes_that_cannot_be_drawn(self):
        p, q = np.array([[0.25, 0, 0.75], [0.5, 0, 0.5]])
        self.agree(
            lambda p: D.Multinomial(4, p).entropy(), lambda p: stats.multinomial.entropy(4, p), p
        )
        self.agree(
            lambda k, p: D.Multinomial(10**6, p).log_prob(k),
            lambda k, p: stats.multinomial.logpmf(k, 10**6, p),
            1e6 * p,
            p,
        )
        self.agree(
            lambda p, q: D.Categorical(p.log()).kl_divergence(D.Categorical(q.log()))[0],
            stats.entropy,
            p,
            q,
        )
        gradient = -special.xlogy(p, p) - p * stats.entropy(p)
        self.check(lambda x: D.Categorical(x).entropy(), [np.log(p)], stats.entropy(p), [gradient])

    def test_geometric(self):
        p, k = [1e-9, 0.5, 1], [3, 500, 0]
        self.agree(
            lambda k, p: D.Geometric(p).log_pmf(k), lambda k, p: stats.geom.logpmf(k + 1, p), k, p
        )
        self.agree(lambda k, p: D.Geometric(p).cdf(k), lambda k, p: stats.geom.cdf(k + 1, p), k, p)
        self.agree(lambda p: D.Geometric(p).pmf(2), lambda p: stats.geom.pmf(3, p), p)
        self.check(lambda p: D.Geometric(p).entropy(), [p], [1 - np.log(1e-9), np.log(4), 0])
        self.agree(
            lambda p, q: D.kl_divergence(D.Geometric(p), D.Geometric(q)),
            lambda p, q: kl(stats.geom(p), stats.geom(q), np.arange(1, 200)),
            [0.5, 1],
            [0.1, 0.5],
        )

    def test_edges_of_the_support_and_large_parameters(self):
        a, b = [1, 1e6, 2], [2, 1e6, 1]
        self.agree(
            lambda x, a, b: D.Gamma(a, b).log_prob(x),
            lambda x, a, b: stats.gamma.logpdf(x, a, scale=1 / b),
            [0, 1, 0],
            a,
            b,
        )
        self.agree(
            lambda a, b: D.Gamma(a, b).entropy(),
            lambda a, b: stats.gamma.entropy(a, 0, 1 / b),
            a,
            b,
        )
        self.agree(lambda x, a, b: D.Beta(a, b).log_prob(x), stats.beta.logpdf, [0, 0.5, 1], a, b)
        self.agree(lambda a, b: D.Beta(a, b).entropy(), stats.beta.entropy, a, b)
        self.agree(
            lambda x, a: D.Dirichlet(a).log_prob(x),
            stats.dirichlet.logpdf,
            [0, 0.5, 0.5],
            [1, 2, 3],
        )
        self.agree(
            lambda x, *args: D.StudentT(*args).log_prob(x),
            stats.t.logpdf,
            [1e25, 0, 1],
            a,
            b,
            b,
            graph=False,
        )
        self.agree(lambda *args: D.StudentT(*args).entropy(), stats.t.entropy, a, b, b, graph=False)
        self.check(lambda x: D.Uniform(0.0, 2.0).probs(x), [[0, 1, 2]], [0.5, 0.5, 0])
        self.check(lambda x: D.Uniform(0.0, 1.0).log_prob(x), [[0, 0.5, 1]], [0, 0, -INF])

    def test_tails(self):
        self.agree(lambda x: D.Gumbel(0.0, 1.0).log_prob(x), stats.gumbel_r.logpdf, [-6, 200])
        self.agree(lambda x: D.Exponential(1.0).cdf(x), stats.expon.cdf, [-1, 1e-10, 3])
        self.agree(lambda x: D.Cauchy(0.0, 1.0).cdf(x), stats.cauchy.cdf, [-1e10, 0, 3])
        self.agree(
            lambda x, *args: D.Normal(*args).log_prob(x),
            stats.norm.logpdf,
            [1e-30, 1e30],
            [0, 0],
            [1e-30, 1e30],
        )
        x = np.array([-40, 0, 2])
        self.check(
            lambda x: D.Laplace(0.0, 1.0).cdf(x), [x], stats.laplace.cdf(x), [stats.laplace.pdf(x)]
        )

    def test_softmax_transform_of_rows_that_lie_apart(self):
        self.check(D.SoftmaxTransform().forward, [[[0, 0], [200, 200]]], np.full((2, 2), 0.5))

    def test_the_gradient_of_a_concentration_of_one(self):
        gradient = np.log(2) - special.digamma(1)
        self.check(
            lambda a: D.Gamma(a, paddle.ones_like(a)).log_prob(2 * paddle.ones_like(a)),
            [[1]],
            [-2],
            [[gradient]],
        )

    def test_formulas_that_need_float64(self):
        self.agree(lambda x: D.Cauchy(0.0, 1.0).log_prob(x), stats.cauchy.logpdf, [1e25])
        self.agree(lambda p: D.Laplace(0.0, 1.0).icdf(p), stats.laplace.ppf, [1e-10])
        self.check(lambda p: D.ContinuousBernoulli(p).variance, [[0.502]], [1 / 12])
        self.check(lambda s: D.Normal(0 * s, s).probs(0 * s), [[1e-30]], [stats.norm.pdf(0) * 1e30])
        want = [25 * np.log(10) - 0.5]
        self.check(
            lambda s, one: D.Normal(s, s).kl_divergence(D.Normal(s, one)), [[1e-25], [1]], want
        )
        a, b = 1e6, 1.001e6
        want = special.gammaln(b) - special.gammaln(a) + (a - b) * special.digamma(a)
        self.check(
            lambda a, b: D.Gamma(a, a / a).kl_divergence(D.Gamma(b, a / a)), [[a], [b]], [want]
        )
        want = (
            special.betaln(b, a)
            - special.betaln(a, a)
            + (a - b) * (special.digamma(a) - special.digamma(2 * a))
        )
        self.check(lambda a, b: D.kl_divergence(D.Beta(a, a), D.Beta(b, a)), [[a], [b]], [want])

    def test_variances_have_gradients(self):
        self.check(lambda p: D.Geometric(p).variance, [[0.5]], [2], [[-12]])
        self.check(
            lambda df: D.StudentT(df, 0.0, 1.0).variance,
            [[4, 2, 1]],
            [2, INF, np.nan],
            [[-0.5, 0, 0]],
            graph=False,
        )

    def test_a_gamma_sample_keeps_its_quantile_as_the_concentration_moves(self):
        a = np.array([0.3, 1, 50])
        concentration = to_device(a, grad=True)
        paddle.seed(3)
        sample = D.Gamma(concentration, to_device([2.0] * 3)).rsample([4])
        sample.sum().backward()
        quantiles = special.gammainc(a, 2 * sample.numpy())
        above, below = (special.gammaincinv(a + step, quantiles) / 2 for step in (1e-6, -1e-6))
        self.assert_close(concentration.grad, (above - below).sum(0) / 2e-6, dtype="float32")
