import itertools

import numpy as np
import paddle
import paddle.incubate.nn.functional as fused

from tests.support.attention import attention, turned
from tests.support.definitions import DefinitionCase
from tests.support.device import never_waiting, to_device, to_host

HEADS, KEY_HEADS = 4, 2


def ints(values):
    return to_device(values, "int32")


def split(qkv):
    return np.split(qkv, [HEADS, HEADS + KEY_HEADS], -2)


class TestFlatCache(DefinitionCase):
    def test_steps_of_sequences_of_different_lengths(self):
        for (dtype, run), width in itertools.product((("float16", 8), ("float32", 4)), (16, 128)):
            room, lengths = 80, np.array([0, 3, 70])
            k, v = self.normal(2, 3, room, KEY_HEADS, width, dtype=dtype)
            for i, length in enumerate(lengths):
                k[i, length:] = v[i, length:] = np.nan

            def stored(k=k, v=v, run=run):
                values = v.swapaxes(1, 2)
                keys = k.reshape(*k.shape[:3], -1, run).transpose(0, 2, 3, 1, 4)
                return np.stack([keys.reshape(values.shape), values])

            cache = to_device(stored(), dtype)
            for now in (lengths, lengths + 1):
                qkv = self.normal(3, HEADS + 2 * KEY_HEADS, width, dtype=dtype)
                x, so_far = to_device(qkv.reshape(3, -1), dtype), ints(now[:, None])
                with never_waiting():
                    out = fused.masked_multihead_attention(x, cache, sequence_lengths=so_far)[0]
                q, k[range(3), now], v[range(3), now] = split(qkv)
                want = [
                    attention(q[None, None, i], k[None, i, : n + 1], v[None, i, : n + 1])
                    for i, n in enumerate(now)
                ]
                self.assert_close(out, np.reshape(want, (3, -1)), slack=2)
                np.testing.assert_array_equal(to_host(cache), stored())

    def test_bias_rotation_and_mask(self):
        x, bias, angles = self.normal(2, 1, 3, 2, 8), self.normal(3, 2, 8), self.normal(2, 1, 4)
        for neox in (False, True):
            cache, mask = paddle.zeros([2, 2, 2, 4, 8]), self.normal(2, 1, 1, 3)
            table = np.tile(angles, 2) if neox else np.repeat(angles, 2, -1)
            tables = np.stack([np.cos(table), np.sin(table)])[:, :, None]
            out = fused.masked_multihead_attention(
                to_device(x.reshape(2, -1), "float32"),
                cache,
                to_device(bias, "float32"),
                to_device(mask, "float32"),
                rotary_tensor=to_device(tables, "float32"),
                rotary_emb_dims=1,
                use_neox_rotary_style=neox,
            )[0]
            q, k, v = np.moveaxis(x + bias, 2, 0)
            q, k = turned(q, angles, not neox), turned(k, angles, not neox)
            k, v = (np.pad(each, [(0, 0), (2, 0), (0, 0), (0, 0)]) for each in (k, v))
            self.assert_close(out, attention(q, k, v, mask).reshape(2, -1), slack=4)

    def test_a_full_cache(self):
        with self.assertRaisesRegex(ValueError, "outgrows its cache.* 4"):
            fused.masked_multihead_attention(
                paddle.ones([1, 24]), paddle.ones([2, 1, 1, 4, 8]), sequence_lengths=ints([[4]])
            )[0].numpy()


class TestPagedCache(DefinitionCase):
    def step(self, qkv, caches, pages, cached, counts, dtype, **options):
        prompts = np.where(np.array(cached) == 0, counts, 0)
        offsets = ints(np.cumsum([0, *counts]))
        lengths = [ints(each) for each in (prompts, cached, counts)]
        x = to_device(qkv.reshape(len(qkv), -1), dtype)
        return fused.block_multihead_attention(
            x,
            *caches,
            *lengths,
            offsets,
            offsets,
            offsets,
            offsets,
            ints(pages),
            block_size=16,
            **options,
        )[0]

    def test_prompts_and_later_tokens_in_one_batch(self):
        for dtype, width in (("float16", 64), ("bfloat16", 128), ("float32", 8)):
            caches = [paddle.full([9, KEY_HEADS, 16, width], np.nan, dtype) for _ in "kv"]
            pages, cached = self.rng.permutation(9).reshape(3, 3), np.zeros(3, int)
            texts = self.normal(3, 40, HEADS + 2 * KEY_HEADS, width, dtype=dtype)
            want = attention(*split(texts), causal=True).reshape(3, 40, -1)
            for counts in ([31, 0, 2], [1, 17, 1], [1, 1, 0]):
                chosen = (np.arange(40) >= cached[:, None]) & (
                    np.arange(40) < (cached + counts)[:, None]
                )
                out = self.step(texts[chosen], caches, pages, cached, counts, dtype)
                self.assert_close(out, want[chosen], slack=2)
                cached = cached + counts
            np.testing.assert_array_equal(
                to_host(caches[0])[pages[0, 1], :, 3], split(texts)[1][0, 19]
            )

    def test_rotation(self):
        text, angles = self.normal(1, 5, HEADS + 2 * KEY_HEADS, 8), self.normal(16, 4)
        tables = to_device(np.stack([np.cos(angles), np.sin(angles)])[:, None, :, None], "float32")
        q, k, v = split(text)
        want = attention(turned(q, angles[:5], True), turned(k, angles[:5], True), v, causal=True)
        caches = [paddle.zeros([1, KEY_HEADS, 16, 8]) for _ in "kv"]
        for start, end in ((0, 4), (4, 5)):
            out = self.step(
                text[0, start:end],
                caches,
                [[0]],
                [start],
                [end - start],
                "float32",
                rope_emb=tables,
            )
            self.assert_close(out, want.reshape(5, -1)[start:end], slack=4)

    def test_a_page_that_does_not_exist(self):
        caches = [paddle.zeros([1, KEY_HEADS, 16, 8]) for _ in "kv"]
        with self.assertRaisesRegex(IndexError, "page that the cache lacks: 5"):
            self.step(self.normal(1, 8, 8), caches, [[5]], [3], [1], "float32").numpy()

    def test_the_longest_lengths(self):
        longest = fused.blha_get_max_len(ints([4, 7, 99]), ints([9, 0, 99]), paddle.ones([2]))
        self.assertEqual([each.tolist() for each in longest], [[7], [9]])
