"""Lets `flashmask_attention` take a scale, and a window or no bounds with unequal lengths.

Its last query is aligned with its last key, as on a CUDA build.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._compat._placement import runs_on_device
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._compat.nn._flash import (
    flash_module,
    hiding_nothing,
    may_differ_in_length,
    scaled,
)
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)


def _outside_the_window(size: int | tuple[int, int], query: Any, key: Any, causal: bool) -> Any:
    before, after = (size, size) if isinstance(size, int) else size
    queries, keys = paddle.shape(query)[1], paddle.shape(key)[1]
    aligned = paddle.arange(queries - keys, queries, dtype="int32").reshape([1, 1, -1, 1])
    late = aligned + (before + 1)
    edges = late if causal else paddle.concat([late, aligned - after], 3)
    return paddle.minimum(edges, hiding_nothing(key))  # which gives it the batch


@fix.around("paddle.nn.functional.flash_attention.flashmask_attention")
def _flashmask_attention(
    original: Callable[..., Any],
    query: Any,
    key: Any,
    value: Any,
    startend_row_indices: Any = None,
    **options: Any,
) -> Any:
    bounds, causal = startend_row_indices, options.get("causal", False)
    if not runs_on_device(query):
        return original(query, key, value, bounds, **options)
    if bounds is None and may_differ_in_length(query, key):
        if options.get("window_size") is not None:
            bounds = _outside_the_window(options.pop("window_size"), query, key, causal)
        elif causal:
            bounds = hiding_nothing(key)
    return original(
        scaled(query, options.pop("softmax_scale", None)), key, value, bounds, **options
    )


@fix.probe
def _is_needed() -> bool:
    x = paddle.ones([1, 3, 1, 8])
    return raises(
        lambda: flash_module.flashmask_attention(x[:, :2], x, x, window_size=1), "seqlen_k"
    )
