import itertools

import numpy as np
import paddle
from paddle.nn.functional import flashmask_attention

from tests.support.attention import attention, attention_gradients
from tests.support.device import DeviceCase, to_device
from tests.support.dtypes import rounded

BATCH, LENGTH, HEADS, KEY_HEADS = 2, 10, 4, 2


def hidden_spans(bounds, causal):
    if causal:
        return [(bounds[0], LENGTH)] if len(bounds) == 1 else [bounds]
    return [(bounds[0], LENGTH), (0, bounds[1])] if len(bounds) == 2 else [bounds[:2], bounds[2:]]


class TestFlashmaskAttention(DeviceCase):
    def check(self, mask, *bounds, dtype="float32", queries=LENGTH, **options):
        shapes = [(BATCH, queries, HEADS, 8), *[(BATCH, LENGTH, KEY_HEADS, 8)] * 2]
        arrays = [rounded(self.rng.normal(size=shape), dtype) for shape in shapes]
        tensors = [to_device(each, dtype, grad=True) for each in arrays]
        out = flashmask_attention(*tensors, *bounds, **options)
        out.backward(tensors[0].detach())
        self.assert_close(out, attention(*arrays, mask), slack=2)
        exact = attention_gradients(*arrays, arrays[0], mask)
        for tensor, want in zip(tensors, exact, strict=True):
            self.assert_close(tensor.grad, want, slack=4, scale=1)

    def test_spans_of_hidden_rows(self):
        forms = [(True, 1), (True, 2), (False, 2), (False, 4)]
        for (causal, count), heads in itertools.product(forms, (1, KEY_HEADS, HEADS)):
            bounds = self.rng.integers(0, LENGTH + 1, (BATCH, heads, LENGTH, count))
            mask = np.ones((BATCH, heads, LENGTH, LENGTH), bool)
            for batch, head, key in np.ndindex(bounds.shape[:3]):
                for start, end in hidden_spans(bounds[batch, head, key], causal):
                    mask[batch, head, start:end, key] = False
            mask = np.repeat(np.tril(mask) if causal else mask, HEADS // heads, 1)
            dtype = "bfloat16" if heads == 1 else "float32"
            self.check(mask, to_device(bounds, "int32"), causal=causal, dtype=dtype)

    def test_windows(self):
        everything = np.ones((LENGTH, LENGTH), bool)
        self.check(np.triu(np.tril(everything, 1), -3), window_size=(3, 1))
        self.check(np.triu(np.tril(everything), -2), window_size=2, causal=True)

    def test_the_last_query_sees_the_last_key(self):
        for queries in (1, 3):
            self.check(np.tri(LENGTH, dtype=bool)[-queries:], queries=queries, causal=True)

    def test_bad_arguments(self):
        x = paddle.ones([1, 3, 1, 8])
        with self.assertRaisesRegex(ValueError, r"2 or 4\], but has \[1, 1, 3, 1\]"):
            flashmask_attention(x, x, x, paddle.ones([1, 1, 3, 1], "int32"))
        with self.assertRaisesRegex(NotImplementedError, "return_softmax_lse"):
            flashmask_attention(x, x, x, return_softmax_lse=True)
