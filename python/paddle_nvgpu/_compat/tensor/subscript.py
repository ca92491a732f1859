"""Makes subscripts that mix several kinds of parts index the right axes.

Paddle takes the wrong ones, often with no error, if tensors index an `x` that is not contiguous, if
a `None` stands beside a tensor or an integer, if `True` or `False` stands beside anything, if the
indices are empty, or if a mask of several axes stands beside another tensor or an ellipsis. It also
misplaces a number that is assigned through a mask that is not first, and assigning nothing through
such a mask transposes the gradient. Each case is put in a form that Paddle gets right.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle

from paddle_nvgpu._compat._placement import is_eager_on_device
from paddle_nvgpu._compat.tensor._subscripts import (
    ARRAYS,
    NUMBERS,
    Parts,
    Subscript,
    axes_taken,
    is_index_array,
    is_mask,
    is_truth_value,
)
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

_paddle_getitem = paddle.Tensor._getitem_dygraph
_paddle_setitem = paddle.Tensor._setitem_dygraph


def _is_surely_read_right(x: paddle.Tensor, parts: Any) -> bool:
    """Every subscript comes here, so this is one plain loop that clears the common ones."""
    if type(parts) is not tuple or len(parts) < 2:
        return True
    has_array = has_integer = False
    nones = 0
    for part in parts:
        if type(part) is int:
            has_integer = True
        elif part is None:
            nones += 1
        elif type(part) is not slice and part is not Ellipsis:
            if not isinstance(part, ARRAYS) or not part.ndim or is_mask(part) or 0 in part.shape:
                return False
            has_array = True
    if has_array:
        return not nones and bool(x.is_contiguous())
    return nones < 2 or not has_integer


def _has_new_axes(parts: Parts) -> bool:
    return any(part is None or is_truth_value(part) for part in parts)


def _has_wide_mask_in_company(parts: Parts) -> bool:
    company = [part for part in parts if part is Ellipsis or is_index_array(part)]
    return len(company) > 1 and any(axes_taken(part) > 1 for part in company)


def _would_be_misread(x: paddle.Tensor, parts: Parts) -> bool:
    return (
        (not x.is_contiguous() and any(map(is_index_array, parts[1:])))
        or any(is_index_array(part) and 0 in part.shape for part in parts)
        or _has_new_axes(parts)
        or _has_wide_mask_in_company(parts)
    )


@fix.defines("paddle.Tensor._getitem_dygraph")
def _getitem(x: paddle.Tensor, parts: Any) -> Any:
    if _is_surely_read_right(x, parts) or not (
        is_eager_on_device(x) and _would_be_misread(x, parts)
    ):
        return _paddle_getitem(x, parts)
    return Subscript(x, parts).elements(_paddle_getitem)


def _is_written_from_the_device(x: paddle.Tensor, parts: Any, value: Any) -> bool:
    """Paddle would give the kernel a dense copy of a CPU view, with the strides of the view."""
    operands = [value, *(parts if isinstance(parts, tuple) else [parts])]
    return bool(x.place.is_cpu_place()) and any(map(is_eager_on_device, operands))


@fix.defines("paddle.Tensor._setitem_dygraph")
def _setitem(x: paddle.Tensor, parts: Any, value: Any) -> Any:
    if not x.is_contiguous() and _is_written_from_the_device(x, parts, value):
        dense = x.clone()
        _setitem(dense, parts, value)
        return _paddle_setitem(x, (...,), dense)
    if _is_surely_read_right(x, parts) or not is_eager_on_device(x):
        return _paddle_setitem(x, parts, value)
    if isinstance(value, ARRAYS) and value.size == 0 and _getitem(x, parts).size == 0:
        return None
    if _has_new_axes(parts) or _has_wide_mask_in_company(parts):
        subscript = Subscript(x, parts)
        if not all(subscript.truth_values):
            return None
        parts, value = subscript.for_old_axes or (...,), subscript.value_for_old_axes(value)
    if isinstance(value, NUMBERS) and any(is_index_array(p) and is_mask(p) for p in parts[1:]):
        value = paddle.to_tensor(value, x.dtype, x.place)
    return _paddle_setitem(x, parts, value)


@fix.probe
def _is_needed() -> bool:
    values, index = np.arange(27.0).reshape(3, 3, 3), np.array([0, 0])
    return not np.array_equal(paddle.to_tensor(values)[None, index].numpy(), values[None, index])
