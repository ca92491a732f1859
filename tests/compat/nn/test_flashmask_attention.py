import numpy as np
from paddle.nn.functional import flashmask_attention

from tests.support.attention import attention, attention_gradients
from tests.support.device import DeviceCase, to_device
from tests.support.dtypes import rounded

BATCH, LENGTH, HEADS, KEY_HEADS = 2, 10, 4, 2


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

    def test_windows(self):
        everything = np.ones((LENGTH, LENGTH), bool)
        self.check(np.triu(np.tril(everything, 1), -3), window_size=(3, 1))
        self.check(np.triu(np.tril(everything), -2), window_size=2, causal=True)
        self.check(np.triu(np.tril(everything, 1), -3)[-4:], queries=4, window_size=(3, 1))
        self.check(np.triu(np.tril(everything), -2)[-4:], queries=4, window_size=2, causal=True)

    def test_the_last_query_sees_the_last_key(self):
        for queries in (1, 3):
            self.check(np.tri(LENGTH, dtype=bool)[-queries:], queries=queries, causal=True)

    def test_a_scale(self):
        q, k, v = rounded(self.rng.normal(size=(3, 1, 4, 2, 8)), "float32")
        out = flashmask_attention(*(to_device(x, "float32") for x in (q, k, v)), softmax_scale=0.7)
        self.assert_close(out, attention(q, k, v, scale=0.7), slack=2)
