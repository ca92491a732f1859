"""Leaves the open side of a `clip` open.

Paddle puts a finite number there. That changes infinities, the largest integers, and in `clip_`
every float64 beyond the range of float32.
"""

from __future__ import annotations

import math
from typing import Any

import paddle

from paddle_nvgpu._compat.formulas._tools import INTEGERS, Original, is_ours
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

ENDS = {dtype: (paddle.iinfo(dtype).min, paddle.iinfo(dtype).max) for dtype in INTEGERS}


@fix.rebuilds("paddle.clip", "paddle.Tensor.clip_")
def _with_both_bounds(original: Original) -> Original:
    def clip(x: Any = None, min: Any = None, max: Any = None, *args: Any, **kwargs: Any) -> Any:
        if x is None and "input" in kwargs:
            x = kwargs.pop("input")
        if (min is None or max is None) and is_ours(x):
            given = max if min is None else min
            if x.dtype in ENDS and isinstance(given, int) and not paddle.in_dynamic_mode():
                # A graph keeps the bounds as float32, which holds neither end.
                pick = paddle.minimum if min is None else paddle.maximum
                return pick(x, paddle.full([], given, x.dtype), out=kwargs.get("out"))
            lowest, highest = ENDS.get(x.dtype, (-math.inf, math.inf))
            min, max = lowest if min is None else min, highest if max is None else max
        return original(x, min, max, *args, **kwargs)

    return clip


@fix.probe
def _is_needed() -> bool:
    return not paddle.full([], math.inf).clip(min=0).isinf()
