"""Computes `fused_gate_attention`, the attention of AlphaFold, from matrix products and a softmax.

The CPU wheel lacks even the binding of its op.
"""

from __future__ import annotations

from typing import Any

import paddle
from paddle.nn import functional

from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)


def _heads(x: Any, weight: Any) -> Any:
    """The weight is [features, heads, width], and the result [..., positions, heads, width]."""
    return paddle.matmul(x, weight.flatten(1)).unflatten(-1, weight.shape[1:])


@fix.defines("paddle._legacy_C_ops.fused_gate_attention")
def _gate_attention(
    query: Any,
    key: Any,
    query_weight: Any,
    key_weight: Any,
    value_weight: Any,
    qkv_weight: Any,
    bias: Any,
    mask: Any,
    gate_weight: Any,
    gate_bias: Any,
    out_weight: Any,
    out_bias: Any,
    *attributes: Any,
) -> tuple[Any, ...]:
    """Paddle's op also returns four transposes and a log-sum-exp, which only its gradient reads."""
    options = dict(zip(attributes[::2], attributes[1::2], strict=True))
    weights = [query_weight, key_weight, value_weight]
    if options.get("merge_qkv", True):
        if qkv_weight is None:
            raise ValueError("fused_gate_attention: merge_qkv needs qkv_weight")
        key, weights = query, qkv_weight.transpose([0, 3, 1, 2]).unbind(0)
    elif any(each is None for each in (key, *weights)):
        raise ValueError("fused_gate_attention: without merge_qkv it needs a key and three weights")

    q, k, v = (
        _heads(x, weight).swapaxes(-2, -3)
        for x, weight in zip((query, key, key), weights, strict=True)
    )
    scores = paddle.matmul(q * q.shape[-1] ** -0.5, k, transpose_y=True)
    shares = functional.softmax(sum((each for each in (mask, bias) if each is not None), scores))
    gated = mixed = paddle.matmul(shares, v).swapaxes(-2, -3)
    if options.get("has_gating", True):
        gated = mixed * functional.sigmoid(_heads(query, gate_weight) + gate_bias)
    out = functional.linear(gated.flatten(-2), out_weight.flatten(0, 1), out_bias)
    return None, None, None, None, shares, None, mixed, gated, out


@fix.probe
def _is_needed() -> bool:
    return not hasattr(paddle._legacy_C_ops, "fused_gate_attention")
