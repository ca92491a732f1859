"""Computes `signbit`, and so `isposinf` and `isneginf`, on the device.

Paddle builds a Python list as long as the input and copies it there, which also waits.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle import _C_ops

from paddle_nvgpu._compat._placement import is_eager_on_device
from paddle_nvgpu._compat._probing import waits
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.SPEED)


@fix.around("paddle.signbit")
def _signbit(original: Callable[..., Any], x: Any, name: str | None = None) -> Any:
    if not is_eager_on_device(x) or x.is_complex() or x.dtype == paddle.bool:
        return original(x, name)
    x = x.detach()
    if x.is_floating_point():
        x = _C_ops.copysign(_C_ops.full([], 1, x.dtype, x.place), x)
    return x < 0


@fix.probe
def _is_needed() -> bool:
    x = paddle.ones([2])
    return waits(x.signbit)
