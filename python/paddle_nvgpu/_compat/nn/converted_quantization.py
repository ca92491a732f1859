"""Lets `QAT.convert` take a quanter that has no zero point."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle.nn.quant.format import LinearQuanter

from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

Function = Callable[..., Any]


@fix.around(
    "paddle.nn.quant.format.LinearQuanter.__init__",
    "paddle.nn.quant.format.LinearDequanter.__init__",
)
def _init(
    original: Function, layer: Any, scales: Any, zero_point: Any = None, *args: Any, **kwargs: Any
) -> None:
    original(layer, scales, [0.0] if zero_point is None else zero_point, *args, **kwargs)


@fix.probe
def _is_needed() -> bool:
    return raises(lambda: LinearQuanter(paddle.ones([1])), "NoneType")
