"""Lets `Layer.to` move a recurrent layer, one of whose buffers has a shape but no data."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._backend import DEVICE
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.around("paddle.nn.Layer._transform")
def _transform(
    original: Callable[..., Any], self: Any, t: Any, device: Any, dtype: Any, blocking: Any
) -> Any:
    has_nothing_to_move = t.is_dense() and not t._is_initialized() and t.size != 0
    return original(self, t, None if has_nothing_to_move else device, dtype, blocking)


@fix.probe
def _is_needed() -> bool:
    with paddle.device.device_guard("cpu"):
        layer = paddle.nn.GRU(1, 1)
    return raises(lambda: layer.to(DEVICE), "memory's size is 0")
