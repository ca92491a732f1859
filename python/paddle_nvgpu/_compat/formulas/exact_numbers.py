"""Keeps a Python number exact beside a float64 or an integer tensor.

A static graph rounds the numbers of `x * 0.1`, `x + 16777217`, `clip` and `full_like` to float32,
and `where` and `put_along_axis` do so in eager mode too. `equal`, `remainder` and `copysign` cut
off a number's fraction beside integers.
"""

from __future__ import annotations

import struct
from typing import Any

import numpy as np
import paddle
from paddle import _C_ops
from paddle.utils.decorator_utils import param_two_alias

from paddle_nvgpu._compat.formulas._tools import INTEGERS, TENSORS, Original, is_ours
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT, after=["along_axis"])

FINER_THAN_FLOAT32 = (paddle.float64, paddle.complex128, paddle.int32, paddle.int64)


def _is_rounded(number: Any) -> bool:
    if not isinstance(number, int | float) or number != number:
        return False
    try:
        return bool(struct.unpack("f", struct.pack("f", number))[0] != number)
    except OverflowError:
        return True


def _loses_digits(x: Any, dtype: Any, *numbers: Any) -> bool:
    """With no `dtype`, the result has that of `x`."""
    is_in_graph = isinstance(x, paddle.pir.Value) and (dtype or x.dtype) in FINER_THAN_FLOAT32
    return is_in_graph and any(map(_is_rounded, numbers)) and is_ours(x)


def _attribute(number: Any) -> Any:
    """As the value that the op would make for itself, but in float64."""
    if not isinstance(number, int | float):
        return number
    return _C_ops.full([1], number, paddle.float64, paddle.CPUPlace())


@fix.rebuilds("paddle._C_ops.scale")
def _exact_scale(original: Original) -> Original:
    def scale(x: Any, factor: Any, bias: Any, is_after: bool, **kwargs: Any) -> Any:
        if paddle.in_dynamic_mode() or not _loses_digits(x, None, factor, bias):
            return original(x, factor, bias, is_after, **kwargs)
        if not _is_rounded(bias):
            return original(x, _attribute(factor), bias, is_after)
        bias = paddle.full([], bias, x.dtype)
        return (
            scale(x, factor, 0.0, True) + bias if is_after else scale(x + bias, factor, 0.0, True)
        )

    return scale


@fix.around("paddle._C_ops.clip")
def _clip(original: Original, x: Any, low: Any, high: Any, **kwargs: Any) -> Any:
    if _loses_digits(x, None, low, high):
        low, high = _attribute(low), _attribute(high)
    return original(x, low, high, **kwargs)


@fix.around("paddle._C_ops.full_like")
def _full_like(
    original: Original, x: Any, number: Any, dtype: Any, *args: Any, **kwargs: Any
) -> Any:
    number = _attribute(number) if _loses_digits(x, dtype, number) else number
    return original(x, number, dtype, *args, **kwargs)


def _beside(tensor: Any, number: Any) -> Any:
    is_wide = (
        isinstance(number, float) and isinstance(tensor, TENSORS) and tensor.dtype == paddle.float64
    )
    return (
        paddle.full([], number, tensor.dtype, device=_place_of(tensor))
        if is_wide and is_ours(tensor)
        else number
    )


def _place_of(tensor: Any) -> Any:
    return tensor.place if paddle.in_dynamic_mode() else None


@fix.rebuilds("paddle.where")
def _exact_where(original: Original) -> Original:
    def where(condition: Any, x: Any = None, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        x, y = kwargs.pop("input", x), kwargs.pop("other", y)
        if isinstance(x, float) or isinstance(y, float):
            x, y = _beside(y, x), _beside(x, y)
        return original(condition, x, y, *args, **kwargs)

    return where


@fix.around("paddle.put_along_axis", "paddle.Tensor.put_along_axis_")
def _put_along_axis(
    original: Original, arr: Any, indices: Any, values: Any, *args: Any, **kwargs: Any
) -> Any:
    exact = _beside(arr, values)
    return original(
        arr, indices, values if exact is values else exact.expand_as(indices), *args, **kwargs
    )


def _has_fraction_beside_integers(x: Any, y: Any) -> bool:
    return isinstance(y, float) and not y.is_integer() and is_ours(x) and x.dtype in INTEGERS


@fix.around("paddle.equal", "paddle.remainder")
@param_two_alias(["x", "input"], ["y", "other"])
def _in_floats(original: Original, x: Any, y: Any, *args: Any, **kwargs: Any) -> Any:
    """As the operators `==` and `%` do."""
    if _has_fraction_beside_integers(x, y):
        x = x.astype("float64" if original.__name__ == "equal" else "float32")
    return original(x, y, *args, **kwargs)


@fix.around("paddle.copysign", "paddle.copysign_")
def _copysign(original: Original, x: Any, y: Any, name: str | None = None) -> Any:
    return original(x, int(np.copysign(1, y)) if _has_fraction_beside_integers(x, y) else y, name)


@fix.probe
def _is_needed() -> bool:
    return bool(paddle.equal(paddle.full([], 3, "int64"), 3.5))
