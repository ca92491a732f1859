import numpy as np
import paddle
from paddle.tensor import top_p_sampling
from scipy import stats

from tests.support.device import never_waiting, to_device, to_host
from tests.support.graphs import as_graph
from tests.support.randomness import RandomCase

CHANCES = np.array([0.125, 0.5, 0.0, 0.3125, 0.0625])
ROWS = 4000


def sample(p, dtype="float32", **options):
    x = to_device(np.tile(CHANCES, (ROWS, 1)), dtype)
    return top_p_sampling(x, paddle.full([ROWS, 1], p, dtype), **options)


class TestTopPSampling(RandomCase):
    def assert_chances(self, results, weights):
        scores, tokens = map(to_host, results)
        self.assertEqual((tokens.shape, tokens.dtype), ((ROWS, 1), "int64"))
        np.testing.assert_array_equal(scores, CHANCES[tokens])
        chances = np.divide(weights, sum(weights))
        self.assert_follows(tokens, stats.rv_discrete(values=(range(5), chances)))

    def test_the_token_that_crosses_p(self):
        for dtype in ("float32", "bfloat16"):
            self.assert_chances(sample(0.625, dtype), [0, 4, 0, 1, 0])
            self.assert_chances(sample(0.625, dtype, mode="non-truncated"), [0, 8, 0, 5, 0])

    def test_the_ends_of_p(self):
        self.assert_chances(sample(0.0), [0, 1, 0, 0, 0])
        self.assert_chances(sample(1.0), CHANCES)

    def test_a_token_below_the_threshold_gives_way_to_the_least_above_it(self):
        self.assert_chances(sample(1.0, threshold=paddle.full([ROWS], 0.2)), [0, 1, 0, 1, 0])

    def test_seeds(self):
        self.assert_replays(lambda: sample(1.0)[1])
        first, again, other = (to_host(sample(1.0, seed=seed)[1]) for seed in (0, 0, 1))
        np.testing.assert_array_equal(first, again)
        self.assertFalse(np.array_equal(first, other))
        x, seeds = paddle.full([3, 1024], 2**-10), to_device([7, 8, 7])
        a, b, c = top_p_sampling(x, paddle.ones([3]), topp_seed=seeds)[1].flatten().tolist()
        self.assertTrue(a == c != b)

    def test_the_best_tokens_with_no_wait_and_in_a_graph(self):
        def best(x):
            return paddle.tensor.top_p_sampling(x, paddle.zeros([1]), k=2, return_top=True)

        x = to_device([CHANCES], "float32")
        with never_waiting():
            eager = best(x)
        for results in (eager, as_graph(best)(x)):
            self.assertEqual(
                [t.tolist() for t in results], [[[0.5]], [[1]], [[0.5, 0.3125]], [[1, 3]]]
            )
