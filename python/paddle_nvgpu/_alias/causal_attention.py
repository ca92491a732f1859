"""Aligns the last query with the last key in a causal `_C_ops.flash_attn`, as a CUDA build does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle import _C_ops

from paddle_nvgpu._compat.nn._flash import hiding_nothing, may_differ_in_length
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)

Op = Callable[..., Any]


@fix.rebuilds("paddle._C_ops.flash_attn", everywhere=False)
def _forward(original: Op) -> Op:
    def flash_attn(
        q: Any, k: Any, v: Any, seed: Any, mask: Any, dropout: float, causal: bool, *rest: Any
    ) -> Any:
        if not (causal and mask is None and may_differ_in_length(q, k)):
            return original(q, k, v, seed, mask, dropout, causal, *rest)
        return _C_ops.flashmask_attention(q, k, v, hiding_nothing(k), seed, dropout, causal, *rest)

    return flash_attn


@fix.rebuilds("paddle._C_ops.flash_attn_grad", everywhere=False)
def _backward(original: Op) -> Op:
    def flash_attn_grad(q: Any, k: Any, v: Any, *rest: Any) -> Any:
        *saved, mask, dout, dropout, causal = rest
        if not (causal and mask is None and may_differ_in_length(q, k)):
            return original(q, k, v, *rest)
        return _C_ops.flashmask_attention_grad(
            q, k, v, hiding_nothing(k), *saved, dout, dropout, causal
        )

    return flash_attn_grad
