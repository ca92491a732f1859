import itertools
import os
from unittest import mock

import numpy as np
import paddle
from paddle.nn.functional import flashmask_attention
from paddle.nn.functional.flash_attention import (
    flash_attn_unpadded,
    flash_attn_varlen_func,
    flash_attn_varlen_qkvpacked,
)
from scipy import special

from tests.support.attention import attention, attention_gradients
from tests.support.definitions import DefinitionCase
from tests.support.device import needs_gpu, never_waiting, to_device
from tests.support.graphs import as_graph

third_version = mock.patch.dict(os.environ, FLAGS_flash_attn_version="3")


def visible_by(bounds, causal, queries):
    row, edges = np.arange(queries)[:, None], list(np.moveaxis(bounds[:, :, None], -1, 0))
    if len(edges) == (1 if causal else 2):
        edges = [edges[0], queries, 0, *edges[1:]]
    visible = (row < edges[0]) | (row >= edges[1])
    if causal:
        return visible & np.tri(queries, bounds.shape[2], bounds.shape[2] - queries, bool)
    return visible & ((row < edges[2]) | (row >= edges[3]))


def within_sequences(queries, keys, shape, before=None, after=None):
    """The last query of a sequence is aligned with its last key."""
    visible = np.zeros(shape, bool)
    for (top, bottom), (left, right) in zip(*map(itertools.pairwise, (queries, keys)), strict=True):
        ahead = np.arange(left - right, 0) - np.arange(top - bottom, 0)[:, None]
        is_near = (ahead >= -(shape[1] if before is None else before)) & (
            ahead <= (shape[0] if after is None else after)
        )
        visible[top:bottom, left:right] = is_near
    return visible


def ends_of_documents(lengths):
    return np.repeat(np.cumsum(lengths), lengths)[None, None, :, None]


class SpansCase(DefinitionCase):
    __test__ = False

    def check(self, attend, visible, dtype, batch=1, heads=(4, 2), width=16):
        queries, keys = visible.shape[-2:]
        shapes = [(batch, queries, heads[0], width), *[(batch, keys, heads[1], width)] * 2]
        *arrays, dout = [self.normal(*shape, dtype=dtype) for shape in (*shapes, shapes[0])]
        tensors = [to_device(each, dtype, grad=True) for each in arrays]
        out = attend(*tensors)
        out.backward(to_device(dout, dtype))
        self.assert_close(out, attention(*arrays, visible), slack=2)
        for tensor, want in zip(tensors, attention_gradients(*arrays, dout, visible), strict=True):
            self.assert_close(tensor.grad, want, slack=4, scale=np.abs(want).max() / 4 + 0.1)


class TestFlashmask(SpansCase):
    __test__ = True

    def check_bounds(self, bounds, causal, dtype, queries=None, heads=(4, 2), width=16):
        visible = visible_by(bounds, causal, queries or bounds.shape[2])
        given = to_device(bounds, "int32")
        self.check(
            lambda *qkv: flashmask_attention(*qkv, given, causal=causal),
            np.repeat(visible, heads[0] // bounds.shape[1], 1),
            dtype,
            len(bounds),
            heads,
            width,
        )

    def test_every_form_of_bounds(self):
        forms = [(True, 1), (True, 2), (False, 2), (False, 4)]
        kinds = [(1, "bfloat16", 16), (2, "float32", 16), (4, "float64", 8), (2, "float16", 5)]
        for (causal, count), (planes, dtype, width) in itertools.product(forms, kinds):
            self.check_bounds(
                self.rng.integers(0, 11, (2, planes, 10, count)), causal, dtype, width=width
            )

    def test_documents_that_hide_whole_tiles(self):
        for dtype, width in (("float32", 16), ("bfloat16", 32), ("bfloat16", 64), ("float16", 128)):
            self.check_bounds(
                ends_of_documents([140, 1, 3, 60]), True, dtype, heads=(2, 1), width=width
            )

    def test_unequal_lengths_and_scattered_bounds(self):
        for queries, causal in ((70, True), (150, False)):
            bounds = np.sort(self.rng.integers(0, queries, (1, 1, 130, 2 if causal else 4)))
            self.check_bounds(bounds, causal, "bfloat16", queries, (1, 1), 64)

    @needs_gpu
    def test_long_sequences(self):
        for width, dtype in itertools.product((64, 96, 128, 256), ("bfloat16", "float16")):
            self.check_bounds(ends_of_documents([700, 13, 256, 300]), True, dtype, width=width)
            bounds = np.sort(self.rng.integers(0, 517, (2, 2, 645, 4)))
            self.check_bounds(bounds, False, dtype, 517, width=width)

    @third_version
    def test_the_third_version(self):
        self.check_bounds(ends_of_documents([4, 5]), True, "float16")
        for causal, before in ((True, -1), (False, 2)):
            options = (None, None, None, None, 0.25, causal, before, 1, 0.0, 1, False, False, 0)
            visible = within_sequences(
                [0, 5], [0, 9], (5, 9), None if before < 0 else before, 0 if causal else 1
            )
            self.check(
                lambda *qkv, options=options: paddle._C_ops.flash_attn_v3(*qkv, *options)[0],
                visible,
                "float16",
            )

    def test_log_sums(self):
        bounds = ends_of_documents([4, 5])
        for dtype, width, given in itertools.product(
            ("float32", "float16"), (8, 64), (bounds, None)
        ):
            q, k = self.normal(2, 1, 9, 2, width, dtype=dtype)
            tensors = [to_device(each, dtype) for each in (q, k, k)]
            hidden = None if given is None else to_device(given, "int32")
            _, sums = flashmask_attention(*tensors, hidden, causal=True, return_softmax_lse=True)
            visible = np.tri(9, dtype=bool) if given is None else visible_by(bounds, True, 9)
            scores = np.where(visible, np.einsum("bqhd,bkhd->bhqk", q, k) / width**0.5, -np.inf)
            self.assert_close(sums, special.logsumexp(scores, -1), dtype=dtype)

    def test_a_graph_of_any_length(self):
        def attend(q, k, v, bounds):
            return flashmask_attention(q, k, v, bounds, causal=True)

        specs = [
            paddle.static.InputSpec([1, None, heads, 16], stop_gradient=False)
            for heads in (4, 2, 2)
        ]
        graph = as_graph(attend, [*specs, paddle.static.InputSpec([1, 1, None, 1], "int32")])
        for bounds in map(ends_of_documents, ([4, 5], [2, 2, 7])):
            given = to_device(bounds, "int32")
            self.check(
                lambda *qkv, given=given: graph(*qkv, given),
                visible_by(bounds, True, bounds.shape[2]),
                "float32",
            )

    def test_dropout_is_repeated_by_the_gradient(self):
        bounds = to_device(ends_of_documents([40, 30]), "int32")
        for dtype in ("float32", "float16"):
            q, k, v = (to_device(x, dtype, grad=True) for x in self.normal(3, 1, 70, 1, 64))
            out = flashmask_attention(q, k, v, bounds, causal=True, dropout=0.5)
            out.sum().backward()
            # The result is linear in v.
            linear, total = ((x.astype("float64")).sum().item() for x in (v.grad * v, out))
            self.assertAlmostEqual(linear, total, delta=0.2)


class TestPackedSequences(SpansCase):
    __test__ = True

    def check_offsets(self, queries, keys, tokens, dtype, causal, width=16):
        offsets = [to_device(each, "int32") for each in (queries, keys)]

        def attend(*qkv):
            with never_waiting():
                out, _ = flash_attn_unpadded(
                    *(x[0] for x in qkv), *offsets, *tokens, width**-0.5, causal=causal
                )
            return out[None]

        self.check(
            attend,
            within_sequences(queries, keys, tokens, after=0 if causal else None),
            dtype,
            width=width,
        )

    def test_empty_sequences_and_tokens_that_belong_to_none(self):
        for dtype, causal in itertools.product(("float16", "float32", "float64"), (False, True)):
            self.check_offsets([0, 3, 3, 5, 6, 9], [0, 3, 4, 8, 8, 9], (10, 11), dtype, causal)

    def test_sequences_across_tiles(self):
        self.check_offsets([0, 70, 75, 140], [0, 70, 80, 150], (140, 150), "bfloat16", True, 64)

    @needs_gpu
    def test_long_sequences(self):
        offsets = [0, 513, 514, 900, 1200]
        for width, causal in itertools.product((64, 128), (False, True)):
            self.check_offsets(offsets, offsets, (1230, 1230), "bfloat16", causal, width)

    @third_version
    def test_the_third_version_with_a_window(self):
        offsets = to_device([0, 4, 9], "int32")

        def attend(*qkv):
            out, sums = flash_attn_varlen_func(
                *(x[0] for x in qkv), offsets, offsets, 5, 5, window_size=(2, 1)
            )
            self.assertEqual(sums.shape, [4, 9])
            return out[None]

        self.check(attend, within_sequences([0, 4, 9], [0, 4, 9], (9, 9), 2, 1), "float16")

    def test_stacked_inputs(self):
        offsets = to_device([0, 2, 5], "int32")
        for is_padded, starts in ((False, (0, 2)), (True, (0, 3))):
            visible = np.zeros((6, 6), bool)
            for start, length in zip(starts, (2, 3), strict=True):
                visible[start : start + length, start : start + length] = np.tri(length)
            self.assert_is(
                lambda qkv, padded=is_padded: flash_attn_varlen_qkvpacked(
                    qkv, offsets, offsets, 3, 3, 0.3, causal=True, varlen_padded=padded
                )[0],
                lambda qkv, visible=visible: attention(
                    qkv[None, :, :2].reshape(1, 6, 4, 8),
                    qkv[None, :, 2],
                    qkv[None, :, 3],
                    visible,
                    scale=np.float32(0.3),
                )[0],
                [self.normal(6, 4, 2, 8)],
                "float32",
            )

    def test_bad_offsets(self):
        x = paddle.ones([3, 1, 8])
        for bad, shown in (([0, 4], 4), ([1, 3], 1), ([0, 2, 1, 3], 1)):
            offsets = to_device(bad, "int32")
            with self.assertRaisesRegex(ValueError, f"offsets must rise from 0.* is {shown}"):
                flash_attn_unpadded(x, x, x, offsets, offsets, 4, 4, 1.0)[0].numpy()
