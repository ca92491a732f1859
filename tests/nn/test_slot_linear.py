import numpy as np
from paddle import _C_ops

from tests.support.device import to_device
from tests.support.inputs import Input, normal
from tests.support.op_case import OpCase

WIDTH, RANKS = 4, 3


class TestBatchFc(OpCase):
    op = _C_ops.batch_fc
    inputs = [
        normal(),
        normal(shape=lambda shape: (shape[0], shape[2], WIDTH)),
        normal(shape=lambda shape: (shape[0], WIDTH)),
    ]
    shapes = [(3, 5, 2), (1, 1, 1), (2, 70, 9), (2, 0, 3)]
    slack = 4
    test_ties = test_special_values = None
    test_result_dtypes_are_those_of_the_cpu = None  # whose kernel only raises

    def reference(x, weight, bias):
        return x @ weight + bias[:, None]


def random_links(rng, own, shape):
    links = rng.integers(-1, RANKS + 1, own)
    links[:, 2::2] = rng.integers(0, shape[0], (shape[0], RANKS))
    return links


class TestRankAttention(OpCase):
    inputs = [
        normal(grad=False),
        Input(random_links, lambda shape: (shape[0], 2 * RANKS + 1), "int32", grad=False),
        normal(shape=lambda shape: (RANKS * RANKS * shape[1], WIDTH)),
    ]
    shapes = [(9, 2), (1, 1), (300, 5)]
    options = [{"max_size": 0}, {"max_size": 20}]
    slack = 4
    test_ties = test_special_values = None
    test_result_dtypes_are_those_of_the_cpu = None  # whose kernel only raises

    def op(x, links, weight, max_size):
        return _C_ops.rank_attention(x, links, weight, RANKS, max_size)[1]

    def reference(x, links, weight, max_size):
        weight, out = weight.reshape(RANKS, RANKS, -1, WIDTH), np.zeros((len(x), WIDTH))
        for item, (own, *pairs) in enumerate(links):
            for rank, row in zip(pairs[::2], pairs[1::2], strict=True):
                if own > 0 and rank > 0:
                    out[item] += x[row] @ weight[own - 1, rank - 1]
        return out

    def test_bad_links(self):
        x, weight = to_device(np.ones((1, 1))), to_device(np.ones((RANKS * RANKS, WIDTH)))
        for start, words in (
            ([7, 1, 0], "index 7"),
            ([1, 8, 0], "index 8"),
            ([1, 1, 9], "index 9"),
        ):
            links = to_device([start + [0] * 4], "int32")
            with self.subTest(words), self.assertRaisesRegex(IndexError, words):
                self.op(x, links, weight, 0).numpy()
        with self.assertRaisesRegex(ValueError, "rank_offset must be int32"):
            self.op(x, links.astype("int64"), weight, 0)
        with self.assertRaisesRegex(ValueError, "rank_param must have 9 rows"):
            self.op(x, links, weight[1:], 0)
