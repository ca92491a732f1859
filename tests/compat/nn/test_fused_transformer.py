import itertools

import numpy as np
import paddle
import paddle.incubate.nn.functional as fused
from paddle.incubate import nn

from tests.support.attention import attention, turned
from tests.support.definitions import DefinitionCase
from tests.support.device import to_device, to_host


def norm(x, scale=1):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * scale


def block(x, body, scale, norms_first):
    return x + body(norm(x, scale)) if norms_first else norm(x + body(x), scale)


def self_attention(x, qkv_weight, out_weight, mask=None, angles=None):
    q, k, v = np.einsum("ble,shde->sblhd", x, qkv_weight)
    if angles is not None:
        q, k = turned(q, angles, False), turned(k, angles, False)
    return attention(q, k, v, mask).reshape(x.shape) @ out_weight


class TestFusedTransformer(DefinitionCase):
    def test_feedforward(self):
        for first in (False, True):
            self.assert_is(
                lambda x, up, down, bias, scale, first=first: fused.fused_feedforward(
                    x, up, down, bias, None, scale, None, scale, None, 0, 0, pre_layer_norm=first
                ),
                lambda x, up, down, bias, scale, first=first: block(
                    x, lambda h: (h @ up + bias).clip(0) @ down, scale, first
                ),
                [self.normal(*shape) for shape in ((2, 3, 4), (4, 6), (6, 4), (6,), (4,))],
                "float32",
                16,
            )

    def test_attention(self):
        mask = self.normal(2, 2, 3, 3)
        settings = {"attn_mask": to_device(mask, "float32"), "training": False}
        for first in (False, True):
            self.assert_is(
                lambda x, qkv, out, scale, first=first: fused.fused_multi_head_attention(
                    x, qkv, out, first, scale, None, scale, **settings
                ),
                lambda x, qkv, out, scale, first=first: block(
                    x, lambda h: self_attention(h, qkv, out, mask), scale, first
                ),
                [self.normal(*shape) / 2 for shape in ((2, 3, 8), (3, 2, 4, 8), (8, 8), (8,))],
                "float32",
                16,
            )

    def test_an_encoder_layer_as_a_graph(self):
        layer, x = (
            nn.FusedTransformerEncoderLayer(8, 2, 16, 0.0),
            to_device(self.normal(2, 3, 8), "float32"),
        )
        want = to_host(layer(x))
        self.assert_close(paddle.jit.to_static(layer, full_graph=True)(x), want, slack=16)

    def test_a_prompt_and_then_its_next_token(self):
        x, angles, causal = self.normal(2, 4, 16), self.normal(4, 4), np.where(np.tri(4), 0, -1e4)
        shapes = ((16,), (3, 2, 8, 16), (16, 16), (16, 24), (24, 16))
        scale, qkv, out, up, down = (self.normal(*shape) / 4 for shape in shapes)
        weights = [
            None if w is None else [to_device(w, "float32")] * 2
            for w in (scale, None, qkv, None, out, None, scale, None, up, None, down, None)
        ]
        table = np.broadcast_to(np.tile(angles, 2), (2, 1, 4, 8))
        tables = to_device([np.cos(table), np.sin(table)], "float32")
        for first, by_lengths in itertools.product((False, True), repeat=2):
            want = x
            for _ in range(2):
                want = block(
                    want, lambda h: self_attention(h, qkv, out, causal, angles), scale, first
                )
                want = block(want, lambda h: (h @ up).clip(0) @ down, scale, first)
            settings = {
                "cache_kvs": [paddle.zeros([2, 2, 2, 6, 8]) for _ in range(2)],
                "activation": "relu",
                "rotary_emb_dims": 1,
                "use_neox_rotary_style": True,
                "seq_lens": to_device([3, 3], "int32") if by_lengths else None,
            }
            mask = to_device(causal[None, None, :3, :3], "float32")
            got, _ = fused.fused_multi_transformer(
                to_device(x[:, :3], "float32"),
                *weights,
                first,
                rotary_embs=tables[:, :, :, :3],
                attn_mask=mask,
                **settings,
            )
            self.assert_close(got, want[:, :3], slack=32)
            step = paddle.to_tensor([3], "int32", paddle.CPUPlace())
            got, _ = fused.fused_multi_transformer(
                to_device(x[:, 3:], "float32"),
                *weights,
                first,
                rotary_embs=tables[:, :, :, 3:],
                time_step=step,
                **settings,
            )
            self.assert_close(got, want[:, 3:], slack=32)
