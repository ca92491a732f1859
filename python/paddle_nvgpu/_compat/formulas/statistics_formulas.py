"""Keeps the digits that `cov`, `corrcoef`, `quantile` and `trapezoid` lose to rounding."""

from __future__ import annotations

import math
from typing import Any

import paddle

from paddle_nvgpu._compat.formulas._tools import COMPLEXES, FLOATS, Original, is_ours
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

# Paddle finds a quantile's position in the data's own type. From here on float32 may miss it.
LONG = 1 << 22


@fix.around("paddle.linalg.cov")
def _cov(original: Original, x: Any, rowvar: bool = True, *args: Any, **kwargs: Any) -> Any:
    """Paddle centres only one of the two factors, so a large mean drowns the result."""
    if is_ours(x) and x.ndim in (1, 2) and x.dtype in FLOATS + COMPLEXES and 0 not in x.shape:
        along_rows = rowvar or x.ndim == 1 or x.shape[0] == 1
        x = x - x.detach().mean(-1 if along_rows else 0, keepdim=True)
    return original(x, rowvar, *args, **kwargs)


@fix.around("paddle.tensor.stat._compute_quantile")
def _quantile(
    original: Original, x: Any, q: Any, axis: Any = None, out: Any = None, **kwargs: Any
) -> Any:
    if is_ours(x) and x.dtype == paddle.float32:
        axes = range(x.ndim) if axis is None else axis if isinstance(axis, list) else [axis]
        sizes = [size for i, size in enumerate(x.shape) if i in axes or i - x.ndim in axes]
        if -1 in sizes or math.prod(sizes) > LONG:
            result = original(x.astype("float64"), q, axis, **kwargs).astype(x.dtype)
            return result if out is None else paddle.assign(result, out)
    return original(x, q, axis, out=out, **kwargs)


@fix.around("paddle.tensor.math._trapezoid")
def _trapezoid(original: Original, y: Any, x: Any, dx: Any, *args: Any, **kwargs: Any) -> Any:
    """Paddle rounds the step to float32."""
    if isinstance(dx, float) and is_ours(y) and y.dtype == paddle.float64:
        dx = paddle.full([], dx, y.dtype)
    return original(y, x, dx, *args, **kwargs)


@fix.probe
def _is_needed() -> bool:
    return abs(float(paddle.linalg.cov(paddle.to_tensor([0.0, 1.0, 3.0]) + 1e6)) - 7 / 3) > 0.01
