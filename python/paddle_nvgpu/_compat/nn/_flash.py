"""Calling the fused attention kernels, on [batch, length, heads, width]."""

from __future__ import annotations

import importlib
from typing import Any

import paddle
from paddle.base import core

from paddle_nvgpu import _backend

# As an attribute of its package, this name is a function.
flash_module: Any = importlib.import_module("paddle.nn.functional.flash_attention")

PAST_EVERY_QUERY = 2**31 - 1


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
    """With `causal`, query i sees keys 0 to i."""
    options = (dropout if training else 0.0, causal, False, False, rng_name)
    let_contiguous_borrow = _backend.native().let_contiguous_borrow
    # So that the parts of one projection are saved in place. The seed must be dense.
    previous = let_contiguous_borrow(fixed_seed_offset is None)
    try:
        return core.pir.ops.flash_attn(query, key, value, fixed_seed_offset, mask, *options)[0]
    finally:
        let_contiguous_borrow(previous)


def may_differ_in_length(query: Any, key: Any) -> bool:
    """A graph's lengths may be unknown until it runs."""
    return not query.shape[1] == key.shape[1] >= 0


def hiding_nothing(key: Any) -> Any:
    """Bounds with which causal FlashMask only aligns the last query with the last key."""
    batch, keys = (
        size if size >= 0 else paddle.shape(key)[axis] for axis, size in enumerate(key.shape[:2])
    )
    return paddle.full([batch, 1, keys, 1], PAST_EVERY_QUERY, "int32")
