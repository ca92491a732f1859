import numpy as np
import paddle.incubate.nn.functional as fused
from scipy import special

from tests.support.definitions import DefinitionCase
from tests.support.device import to_device


def mixed(query, key, weights, added):
    inputs = zip((query, key, key), weights, strict=True)
    q, k, v = (np.einsum("nblf,fhw->nbhlw", x, weight) for x, weight in inputs)
    scores = q @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1]) + added
    return (special.softmax(scores, -1) @ v).swapaxes(2, 3)


class TestGateAttention(DefinitionCase):
    def test_one_weight_a_gate_and_both_biases(self):
        names = ["query", "qkv_weight", "nonbatched_bias", "attn_mask", "gate_linear_weight"]
        names += ["gate_linear_bias", "out_linear_weight", "out_linear_bias"]
        shapes = [(2, 3, 5, 6), (3, 2, 4, 6), (2, 1, 2, 5, 5), (2, 3, 1, 1, 5), (6, 2, 4)]
        shapes += [(2, 4), (2, 4, 7), (7,)]

        def definition(x, qkv, bias, mask, gate, gate_bias, out, out_bias):
            gates = special.expit(np.einsum("nblf,fhw->nblhw", x, gate) + gate_bias)
            heads = mixed(x, x, qkv.transpose(0, 3, 1, 2), bias + mask)
            return np.einsum("nblhw,hwo->nblo", heads * gates, out) + out_bias

        self.assert_is(
            lambda *tensors: fused.fused_gate_attention(**dict(zip(names, tensors, strict=True))),
            definition,
            [self.normal(*shape) for shape in shapes],
        )

    def test_keys_of_their_own(self):
        shapes = [(1, 3, 5, 6), (1, 3, 4, 2), (6, 2, 4), (2, 2, 4), (2, 2, 4), (2, 4, 6)]
        self.assert_is(
            lambda *tensors: fused.fused_gate_attention(
                *tensors[:5], out_linear_weight=tensors[5], has_gating=False, merge_qkv=False
            ),
            lambda x, key, q, k, v, out: np.einsum(
                "nblhw,hwo->nblo", mixed(x, key, (q, k, v), 0), out
            ),
            [self.normal(*shape) for shape in shapes],
        )

    def test_a_missing_weight_is_named(self):
        with self.assertRaisesRegex(ValueError, "needs qkv_weight"):
            fused.fused_gate_attention(to_device(self.normal(1, 1, 2, 2), "float32"))
