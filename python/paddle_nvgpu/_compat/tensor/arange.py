"""Makes `arange` of Python integers as quick as any small op, since models call it in each step.

Paddle spends five times as long on wrapping the three numbers in host tensors.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import paddle
from paddle import _C_ops
from paddle.base.framework import _current_expected_place_

from paddle_nvgpu import _places
from paddle_nvgpu._compat._probing import mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.SPEED)

DTYPES = {
    spelling: getattr(paddle, name)
    for name in ("int32", "int64", "float32", "float64")
    for spelling in (name, getattr(paddle, name))
} | {None: paddle.int64}


@functools.lru_cache(maxsize=256)
def _on_host(number: int, dtype: Any) -> Any:
    return _C_ops.full([1], number, DTYPES[dtype], paddle.CPUPlace())


@fix.around("paddle.arange")
def _arange(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    dtype, place = kwargs.get("dtype"), _current_expected_place_()
    if not (
        set(map(type, args)) == {int}
        and len(args) <= 3
        and kwargs.keys() <= {"dtype"}
        and dtype in DTYPES
        and paddle.in_dynamic_mode()
        and _places.is_ours(place)
    ):
        return original(*args, **kwargs)
    start, end, step = (0, *args, 1) if len(args) == 1 else (*args, 1)[:3]
    bounds = _on_host(start, dtype), _on_host(end, dtype), _on_host(step, dtype)
    return _C_ops.arange(*bounds, DTYPES[dtype], place)


@fix.probe
def _is_needed() -> bool:
    return mentions(paddle.arange, "fill_constant([1]")
