"""The base of tests of random ops."""

import numpy as np
import paddle
from scipy import stats

from tests.support.device import DeviceCase, index_limit, to_host

SAMPLES = 20_000
# Seeds are fixed, so a test that passes once always does. This only bounds the luck it needed.
SIGNIFICANCE = 1e-4


class RandomCase(DeviceCase):
    def setUp(self):
        super().setUp()
        paddle.seed(int(self.rng.integers(2**31)))

    def assert_follows(self, values, distribution):
        """Compares host values with a frozen distribution from SciPy, continuous or discrete."""
        values = np.ravel(values)
        self.assertFalse(np.isnan(values).any())
        if not hasattr(distribution, "pmf"):
            return self.assertGreater(stats.kstest(values, distribution.cdf).pvalue, SIGNIFICANCE)
        np.testing.assert_array_equal(values, np.round(values))
        # Spreading each value evenly over its step of the distribution function makes it uniform.
        below, through = distribution.cdf(values - 1), distribution.cdf(values)
        self.assertTrue((distribution.pmf(values) > 0).all(), "a value is impossible")
        self.assert_follows(self.rng.uniform(below, through), stats.uniform())

    def assert_uncorrelated(self, first, second):
        self.assertGreater(stats.pearsonr(np.ravel(first), np.ravel(second)).pvalue, SIGNIFICANCE)

    def assert_replays(self, draw):
        """`draw()` moves the generator on, and depends on nothing but its state."""
        paddle.seed(7)
        first = to_host(draw())
        state = paddle.get_rng_state()
        second = to_host(draw())
        self.assertFalse(np.array_equal(first, second), "the generator did not move")
        paddle.set_rng_state(state)
        np.testing.assert_array_equal(to_host(draw()), second)
        paddle.seed(7)
        with index_limit(64):
            np.testing.assert_array_equal(to_host(draw()), first)
        paddle.seed(8)
        self.assertFalse(np.array_equal(to_host(draw()), first), "the seed has no effect")
