"""Makes `item(position)` of a strided view count along its axes, and not through its memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import paddle

from paddle_nvgpu._compat._placement import is_eager_on_device
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.around("paddle.Tensor.item")
def _item(original: Callable[..., Any], x: paddle.Tensor, *position: int) -> Any:
    if not position or not is_eager_on_device(x) or x.is_contiguous():
        return original(x, *position)
    if len(position) == 1 and 0 <= position[0] < x.size:
        position = tuple(map(int, np.unravel_index(position[0], x.shape)))
    if len(position) != x.ndim or not all(
        0 <= at < size for at, size in zip(position, x.shape, strict=True)
    ):
        return original(x, *position)  # which raises
    return original(x.detach()[position])


@fix.probe
def _is_needed() -> bool:
    return bool(paddle.arange(6).reshape([2, 3]).T.item(1) != 3)
