import itertools

import numpy as np
import paddle
from paddle import geometric
from scipy import stats

from tests.support.device import to_device, to_host
from tests.support.randomness import RandomCase

DEGREES = [3, 0, 50, 5, 200]
OFFSETS = np.cumsum([0, *DEGREES])


class TestSampling(RandomCase):
    def setUp(self):
        super().setUp()
        self.rows = self.rng.integers(len(DEGREES), size=OFFSETS[-1])

    def sample(self, nodes, most, dtype="int64", weights=None):
        rows, offsets, ids = (
            to_device(x, dtype) for x in (self.rows, OFFSETS, np.arange(OFFSETS[-1]))
        )
        if weights is None:
            results = geometric.sample_neighbors(
                rows, offsets, to_device(nodes, dtype), most, ids, True
            )
        else:
            results = geometric.weighted_sample_neighbors(
                rows,
                offsets,
                to_device(weights, "float32"),
                to_device(nodes, dtype),
                most,
                ids,
                True,
            )
        neighbours, counts, edges = map(to_host, results)
        np.testing.assert_array_equal(neighbours, self.rows[edges])
        return counts, edges

    def test_each_node_gets_different_edges_of_its_own(self):
        nodes = [4, 1, 0, 2, 4, 3]
        for most, dtype, weights in itertools.product(
            (-1, 0, 4, 45, 150), ("int32", "int64"), (None, np.ones(OFFSETS[-1]))
        ):
            counts, edges = self.sample(nodes, most, dtype, weights)
            np.testing.assert_array_equal(
                counts, np.take(DEGREES, nodes).clip(max=999 if most < 0 else most)
            )
            for node, own in zip(nodes, np.split(edges, counts.cumsum()), strict=False):
                self.assertEqual(len(set(own) & set(range(*OFFSETS[node : node + 2]))), len(own))

    def test_edges_are_equally_likely(self):
        for most, draws in ((3, 1500), (45, 100)):
            self.assert_follows(self.sample([2] * draws, most)[1], stats.randint(*OFFSETS[2:4]))
        self.assert_replays(lambda: to_device(self.sample([2, 4], 3)[1]))

    def test_edges_follow_their_weights(self):
        weights = np.resize([1, 0, 3], OFFSETS[-1])
        self.assert_follows(
            self.sample([0] * 3000, 1, weights=weights)[1],
            stats.rv_discrete(values=([0, 1, 2], [0.25, 0, 0.75])),
        )

    def test_a_node_that_does_not_exist(self):
        with self.assertRaisesRegex(IndexError, "index 5 "):
            self.sample([5], 2)

    def test_reindexing(self):
        for dtype in ("int32", "int64"):
            x, neighbours = to_device([7, 3, 50], dtype), to_device([9, 3, 1, 9, 50], dtype)
            counts = to_device([2, 0, 3], "int32")
            got = geometric.reindex_graph(x, neighbours, counts)
            self.assertEqual(
                [each.tolist() for each in got],
                [[3, 1, 4, 3, 2], [0, 0, 2, 2, 2], [7, 3, 50, 9, 1]],
            )
        got = geometric.reindex_heter_graph(
            x, [neighbours, x[:1] + 1], [counts, to_device([0, 1, 0], "int32")]
        )
        self.assertEqual([each.tolist()[-1] for each in got], [5, 1, 8])
        with self.assertRaisesRegex(ValueError, "sum to the number of neighbours, but reach 8"):
            geometric.reindex_graph(x, neighbours, counts + 1)[0].numpy()

    def test_two_hops(self):
        # A ring, in which node n has the neighbours n + 1 and n + 2.
        rows, offsets = (np.arange(20) // 2 + np.resize([1, 2], 20)) % 10, np.arange(0, 21, 2)
        tensors = map(to_device, (rows, offsets, [8, 3]))
        sources, targets, nodes, own, ids = map(
            to_host,
            paddle.incubate.graph_khop_sampler(*tensors, [2, 1], to_device(np.arange(20)), True),
        )
        np.testing.assert_array_equal(nodes[own], [8, 3])
        np.testing.assert_array_equal(nodes[targets[:, 0]], [8, 8, 3, 3, 9, 0, 4, 5])
        np.testing.assert_array_equal(
            [nodes[sources[:, 0]], nodes[targets[:, 0]]], [rows[ids], ids // 2]
        )
