"""Makes `x[..., indices]` and `x[..., mask] = number` index the right axes.

Paddle reads the wrong ones, with no error, if `x` is not contiguous, if a `None` comes before the
indices, or if they are empty. The first matters most, since many of our results are channels-last
views. It writes to the wrong ones if a number goes through a mask that is not first, and assigning
nothing through such a mask transposes the gradient. Each case is put in a form that it gets right.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle

from paddle_nvgpu._backend import DEVICE

_paddle_getitem = paddle.Tensor._getitem_dygraph  # type: ignore[attr-defined]
_paddle_setitem = paddle.Tensor._setitem_dygraph  # type: ignore[attr-defined]
_NUMBERS = (int, float, complex, np.generic)
_ARRAYS = (paddle.Tensor, np.ndarray)
_WHOLE = slice(None)


def _is_mask(part: Any) -> bool:
    return bool(part.dtype == (np.bool_ if isinstance(part, np.ndarray) else paddle.bool))


def _is_index_array(part: Any) -> bool:
    return isinstance(part, _ARRAYS) and part.ndim > 0


def _axes_taken(part: Any) -> int:
    if part is None or part is Ellipsis or isinstance(part, bool):
        return 0
    return int(part.ndim) if isinstance(part, _ARRAYS) and _is_mask(part) else 1


def _with_indexed_axes_first(x: paddle.Tensor, parts: tuple[Any, ...]) -> Any:
    plain: list[Any] = []  # the subscript without its arrays, which gives a view
    arrays: list[Any] = []
    indexed: list[int] = []  # axes of that view
    axis = 0
    for part in parts:
        taken = _axes_taken(part)
        if _is_index_array(part):
            # Paddle stacks the indices of a view, so they must have one dtype.
            is_narrow = str(part.dtype).endswith("int32")
            arrays.append(part.astype("int64") if is_narrow else part)
            indexed += range(axis, axis + taken)
            plain += [_WHOLE] * taken
            axis += taken
            continue
        plain.append(part)
        if part is Ellipsis:
            axis += x.ndim - sum(map(_axes_taken, parts))
        elif part is None or isinstance(part, slice):
            axis += 1

    view = _paddle_getitem(x, tuple(plain))
    others = [axis for axis in range(view.ndim) if axis not in indexed]
    result = _paddle_getitem(view.transpose(indexed + others), tuple(arrays))
    before = indexed[0]
    if before == 0 or indexed[-1] - before >= len(indexed):
        return result  # as in NumPy, indices that lie apart give the first axes
    new = result.ndim - len(others)
    return result.transpose(
        [*range(new, new + before), *range(new), *range(new + before, result.ndim)]
    )


def _is_ours(x: paddle.Tensor) -> bool:
    return bool(
        x.place.is_custom_place() and x.place.custom_device_type() == DEVICE and x.is_dense()
    )


def _would_be_misread(x: paddle.Tensor, parts: tuple[Any, ...]) -> bool:
    if any(_axes_taken(part) == 0 and part is not None and part is not Ellipsis for part in parts):
        return False  # True and False are left to Paddle
    return not x.is_contiguous() or any(
        part is None or (_is_index_array(part) and 0 in part.shape) for part in parts
    )


def _has_later_array(parts: Any) -> bool:
    if type(parts) is tuple:
        for part in parts[1:]:  # a plain loop, since every subscript comes here
            if isinstance(part, _ARRAYS) and part.ndim > 0:
                return True
    return False


def _getitem(x: paddle.Tensor, parts: Any) -> Any:
    if _has_later_array(parts) and _is_ours(x) and _would_be_misread(x, parts):
        return _with_indexed_axes_first(x, parts)
    return _paddle_getitem(x, parts)


def _setitem(x: paddle.Tensor, parts: Any, value: Any) -> Any:
    if not (_has_later_array(parts) and _is_ours(x)):
        return _paddle_setitem(x, parts, value)
    if isinstance(value, _NUMBERS):
        parts = tuple(part for part in parts if part is not None)
        if any(_is_index_array(part) and _is_mask(part) for part in parts):
            value = paddle.to_tensor(value, x.dtype, x.place)
    elif isinstance(value, _ARRAYS) and value.size == 0 and _getitem(x, parts).size == 0:
        return None
    return _paddle_setitem(x, parts, value)


def apply() -> None:
    paddle.Tensor._getitem_dygraph = _getitem  # type: ignore[attr-defined]
    paddle.Tensor._setitem_dygraph = _setitem  # type: ignore[attr-defined]
