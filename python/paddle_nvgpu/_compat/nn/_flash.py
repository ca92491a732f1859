"""Calling the fused attention kernel, on [batch, length, heads, width]."""

from __future__ import annotations

import importlib
from typing import Any

import paddle

from paddle_nvgpu import _backend

# As an attribute of its package, this name is a function.
flash_module: Any = importlib.import_module("paddle.nn.functional.flash_attention")


def scaled(query: Any, scale: float | None) -> Any:
    """The kernel always divides by the root of the width."""
    if not scale:
        return query
    factor = scale * query.shape[3] ** 0.5
    return query if abs(factor - 1) < 1e-12 else query * factor


def attend(
    query: Any,
    key: Any,
    value: Any,
    mask: Any,
    dropout: float,
    causal: bool,
    training: bool = True,
    fixed_seed_offset: Any = None,
    rng_name: str = "",
    name: str | None = None,
) -> Any:
    options = (dropout if training else 0.0, causal, False, False, rng_name)
    let_contiguous_borrow = _backend.native().let_contiguous_borrow
    # So that the parts of one projection are saved in place. The seed must be dense.
    previous = let_contiguous_borrow(fixed_seed_offset is None)
    try:
        return paddle._C_ops.flash_attn(query, key, value, fixed_seed_offset, mask, *options)[0]
    finally:
        let_contiguous_borrow(previous)


def aligned_at_the_end(query: Any, key: Any, causal: bool) -> tuple[Any, bool]:
    """The kernel's mask and `causal` for a CUDA build's rule: the last query sees the last key."""
    queries, keys = query.shape[1], key.shape[1]
    if not causal or queries == keys >= 0:
        return None, causal
    if queries == 1:
        return None, False
    if min(queries, keys) < 0:  # a graph's lengths may be unknown until it runs
        queries, keys = paddle.shape(query)[1], paddle.shape(key)[1]
    return paddle.arange(keys) <= paddle.arange(keys - queries, keys).unsqueeze(1), False
