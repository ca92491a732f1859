import itertools
from functools import partial

import numpy as np
import paddle.incubate.nn.functional as fused
from paddle.incubate.nn import attn_bias
from paddle.incubate.nn.memory_efficient_attention import memory_efficient_attention
from scipy import linalg

from tests.support.attention import attention
from tests.support.definitions import DefinitionCase
from tests.support.device import to_device
from tests.support.graphs import as_graph


class TestEfficientAttention(DefinitionCase):
    def inputs(self, batch=2):
        return [self.normal(batch, length, 2, 8) for length in (5, 7, 7)]

    def test_a_learnt_bias(self):
        for dtype in ("float32", "float16"):
            self.assert_is(
                lambda q, k, v, bias: memory_efficient_attention(q, k, v, bias, scale=0.5),
                lambda q, k, v, bias: attention(q, k, v, bias, scale=0.5),
                [*self.inputs(), self.normal(2, 2, 5, 7)],
                dtype,
            )

    def test_masks_that_are_never_written_out(self):
        blocks = attn_bias.BlockDiagonalMask.from_seqlens([2, 3], [3, 4])
        masks = [
            (attn_bias.LowerTriangularMask(), np.tri(5, 7)),
            (blocks, linalg.block_diag(np.ones((2, 3)), np.ones((3, 4)))),
            (blocks.make_causal(), linalg.block_diag(np.tri(2, 3), np.tri(3, 4))),
        ]
        for mask, visible in masks:
            self.assert_is(
                lambda *qkv, mask=mask: memory_efficient_attention(*qkv, mask),
                lambda *qkv, visible=visible: attention(*qkv, visible.astype(bool)),
                self.inputs(1),
                "float32",
            )

    def test_cudnns_form(self):
        self.assert_is(
            lambda *qkv: fused.fused_dot_product_attention(*qkv, is_causal=True),
            lambda *qkv: attention(*qkv, causal=True),
            self.inputs(),
            "float16",
        )
        self.assert_is(
            fused.fused_dot_product_attention,
            attention,
            [*self.inputs(), self.normal(2, 1, 5, 7)],
            "float16",
        )

    def test_one_shape_with_several_scales(self):
        inputs = [self.normal(2, 128, 2, 64) for _ in "qkv"]
        for scale in (0.125, 0.25, 0.0625):
            self.assert_is(
                partial(fused.fused_dot_product_attention, scaling_factor=scale),
                partial(attention, scale=scale),
                inputs,
                "float16",
            )

    def test_cudnns_form_in_a_graph(self):
        def halved(q, k, v):
            return fused.fused_dot_product_attention(q, k, v, None, 0.0, True, 0.5 / 8**0.5)

        self.assert_is(
            as_graph(halved),
            lambda q, k, v: attention(q / 2, k, v, causal=True),
            self.inputs(),
            "float16",
        )

    def test_variable_lengths_whose_padding_holds_anything(self):
        for dtype, causal in itertools.product(("float32", "float16"), (False, True)):
            q, k, v = (self.normal(2, 7, 2, 8, dtype=dtype) for _ in range(3))
            mask, want = self.normal(2, 1, 7, 7, dtype=dtype), np.zeros_like(q)
            for i, (n, m) in enumerate([(3, 5), (7, 6)]):
                want[i, :n] = attention(
                    q[None, i, :n], k[None, i, :m], v[None, i, :m], mask[i, :, :n, :m], causal
                )[0]
                q[i, n:] = k[i, m:] = v[i, m:] = np.nan
            lengths = [to_device(each, "int32") for each in ([[3], [7]], [[5], [6]])]
            tensors = [to_device(x.swapaxes(1, 2), dtype) for x in (q, k, v)]
            out = fused.variable_length_memory_efficient_attention(
                *tensors, *lengths, to_device(mask, dtype), causal=causal
            )
            self.assert_close(out, want.swapaxes(1, 2), slack=2)
