"""Runs `flashmask_attention`, whose kernel only a CUDA build has, with its mask written out."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._compat._placement import is_eager_on_device
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._compat.nn._flash import aligned_at_the_end, attend, flash_module, scaled
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)

NAME = "flashmask_attention"
UNSUPPORTED = ("return_softmax_lse", "return_seed_offset", "block_mask")


def _outside_the_spans(bounds: Any, query: Any, key: Any, causal: bool) -> Any:
    """For each key, `bounds` gives one or two spans of queries that do not see it."""
    (batch, queries, heads), keys = query.shape[:3], key.shape[1]
    counts = (1, 2) if causal else (2, 4)
    shapes = [[batch, n, keys, count] for n in (1, key.shape[2], heads) for count in counts]
    if list(bounds.shape) not in shapes:
        raise ValueError(
            f"{NAME}: startend_row_indices must have shape [{batch}, 1 or heads, {keys}, "
            f"{counts[0]} or {counts[1]}], but has {list(bounds.shape)}"
        )
    if 1 < bounds.shape[1] < heads:
        bounds = bounds.repeat_interleave(heads // bounds.shape[1], 1)
    edges = bounds.unsqueeze(2).unbind(4)
    if len(edges) == counts[0]:  # the spans reach the matrix's edges
        edges = [edges[0], queries, 0, *edges[1:]]
    row = paddle.arange(queries, dtype=bounds.dtype).unsqueeze(1)
    visible = (row < edges[0]) | (row >= edges[1])
    return visible if causal else visible & ((row < edges[2]) | (row >= edges[3]))


def _inside_the_window(size: int | tuple[int, int], query: Any, key: Any) -> Any:
    before, after = (size, size) if isinstance(size, int) else size
    queries, keys = query.shape[1], key.shape[1]
    distance = paddle.arange(keys) - paddle.arange(keys - queries, keys).unsqueeze(1)
    return (distance >= -before) & (distance <= after)


@fix.around("paddle.nn.functional.flash_attention.flashmask_attention")
def _flashmask_attention(
    original: Callable[..., Any],
    query: Any,
    key: Any,
    value: Any,
    startend_row_indices: Any = None,
    **options: Any,
) -> Any:
    if not is_eager_on_device(query):
        return original(query, key, value, startend_row_indices, **options)
    for option in UNSUPPORTED:
        given = options.pop(option, None)
        if given is not None and given is not False:
            raise NotImplementedError(f"{NAME}: {option} is not supported on nvgpu")
    causal, window = options.pop("causal", False), options.pop("window_size", None)
    if window is not None and startend_row_indices is not None:
        raise ValueError(f"{NAME}: give window_size or startend_row_indices, not both")

    mask = None if window is None else _inside_the_window(window, query, key)
    if startend_row_indices is not None:
        mask = _outside_the_spans(startend_row_indices, query, key, causal)
    triangle, causal = aligned_at_the_end(query, key, causal)
    if triangle is not None:
        mask = triangle if mask is None else mask & triangle
    query = scaled(query, options.pop("softmax_scale", None))
    return attend(query, key, value, mask, options.pop("dropout", 0.0), causal, **options)


@fix.probe
def _is_needed() -> bool:
    x, bounds = paddle.ones([1, 3, 1, 8]), paddle.ones([1, 1, 3, 2], "int32")
    return raises(lambda: flash_module.flashmask_attention(x, x, x, bounds), "FLAGS_")
