"""Makes subscripts in a static graph index the axes that they do in eager mode.

Paddle misplaces new axes and masks of several axes, and turns an assigned value the wrong way.
Elements that are overwritten with a constant keep their gradient.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import paddle
from paddle.base.data_feeder import convert_dtype
from paddle.base.variable_index import _getitem_static as _paddle_getitem

from paddle_nvgpu._compat._placement import runs_on_device
from paddle_nvgpu._compat.tensor._subscripts import WHOLE, Parts, Read, Subscript
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


def _plain(part: Any) -> Any:
    if isinstance(part, list | tuple | range):
        if paddle.utils._contain_var(list(part)):
            return paddle.to_tensor(part)
        return np.array(part) if len(part) else np.zeros(0, "int64")
    is_number = isinstance(part, np.generic | np.ndarray) and part.ndim == 0
    return part.item() if is_number else part


def _is_ours(x: Any) -> bool:
    return isinstance(x, paddle.pir.Value) and x.is_dense_tensor_type() and runs_on_device(x)


def _doubtful_parts(x: Any, parts: Any) -> Parts | None:
    """None for those that Paddle gets right, such as integers and slices alone."""
    if not _is_ours(x):
        return None
    parts = parts if isinstance(parts, tuple) else (parts,)
    if all(type(part) in (int, slice) or part is Ellipsis for part in parts):
        return None
    # Paddle refuses a mask unless its first size and the tensor's are both known or both not.
    is_one_tensor = len(parts) == 1 and isinstance(parts[0], paddle.pir.Value)
    if is_one_tensor and (parts[0].dtype != paddle.bool or parts[0].shape[:1] == x.shape[:1] != []):
        return None
    return tuple(map(_plain, parts))


def _as_value(values: Any, x: Any) -> Any:
    if not isinstance(values, paddle.Tensor | paddle.pir.Value):
        # NumPy has no bfloat16.
        dtype = "float32" if x.dtype == paddle.bfloat16 else convert_dtype(x.dtype)
        values = paddle.assign(np.array(values, dtype))
    return values.astype(x.dtype)


def _read(getitem: Read, x: Any, parts: Parts) -> Any:
    """Beside a slice with a step, Paddle finds nothing at a tensor that holds -1."""
    slices = tuple(part for part in parts if isinstance(part, slice))
    if any(part.step is not None for part in slices) and len(slices) < len(parts):
        x, parts = getitem(x, tuple(WHOLE if isinstance(p, slice) else p for p in parts)), slices
    return getitem(x, parts)


@fix.around("paddle.base.variable_index._getitem_static")
def _getitem(original: Callable[..., Any], x: Any, indices: Any) -> Any:
    parts = _doubtful_parts(x, indices)
    return (
        original(x, indices)
        if parts is None
        else Subscript(x, parts).elements(partial(_read, original))
    )


@fix.around("paddle.base.variable_index._setitem_static")
def _setitem(original: Callable[..., Any], x: Any, indices: Any, values: Any) -> Any:
    parts = _doubtful_parts(x, indices)
    if _is_ours(x) and not x.stop_gradient:
        values = _as_value(values, x)
    if parts is None:
        return original(x, indices, values)
    subscript = Subscript(x, parts)
    if not subscript.has_arrays:
        return original(x, subscript.basic, subscript.value_for_old_axes(values))
    updated = subscript.updated_part(partial(_read, _paddle_getitem), _as_value(values, x))
    return original(x, subscript.basic, updated)


@fix.probe
def _is_needed() -> bool:
    with paddle.pir_utils.IrGuard(), paddle.static.program_guard(paddle.static.Program()):
        return list(paddle.zeros([2, 2, 4])[paddle.ones([2, 2], "bool"), :2].shape) != [-1, 2]
