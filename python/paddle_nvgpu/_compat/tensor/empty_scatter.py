"""Makes `scatter_nd_add` and `scatter_nd` right for an index with no elements.

Paddle then returns `x + updates`, which has neither the right shape nor the right values.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._compat._placement import is_eager_on_device
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.around("paddle.scatter_nd_add")
def _scatter_nd_add(
    original: Callable[..., Any], x: Any, index: Any, updates: Any, name: str | None = None
) -> Any:
    if is_eager_on_device(x) and index.size == 0 and x.dtype == updates.dtype:
        return paddle._C_ops.scatter_nd_add(x, index, updates)
    return original(x, index, updates, name)


@fix.probe
def _is_needed() -> bool:
    index = paddle.zeros([3, 0], "int64")
    return bool(paddle.scatter_nd_add(paddle.ones([2]), index, paddle.ones([3, 2])).ndim != 1)
