"""Makes subscripts that mix tensors with other parts index the right axes.

Paddle takes the wrong ones, often with no error, if `x` is not contiguous, if there is a `None`, if
the indices are empty, or if a mask of several axes stands beside another tensor or an ellipsis. The
first matters most, since many of our results are channels-last views. It also misplaces a number
that is assigned through a mask that is not first, and assigning nothing through such a mask
transposes the gradient. Each case is put in a form that Paddle gets right.

Integers are applied first, as in Paddle and PyTorch. NumPy would count them among the tensors.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle

from paddle_nvgpu._compat._placement import is_eager_on_device
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

Parts = tuple[Any, ...]

_paddle_getitem = paddle.Tensor._getitem_dygraph
_paddle_setitem = paddle.Tensor._setitem_dygraph
_NUMBERS = (int, float, complex, np.generic)
_ARRAYS = (paddle.Tensor, np.ndarray)
_WHOLE = slice(None)


def _is_mask(part: Any) -> bool:
    if isinstance(part, np.ndarray):
        return bool(part.dtype == np.bool_)
    return bool(part.element_size() == 1 and part.dtype == paddle.bool)  # comparing dtypes is slow


def _is_index_array(part: Any) -> bool:
    return isinstance(part, _ARRAYS) and part.ndim > 0


def _axes_taken(part: Any) -> int:
    if part is None or part is Ellipsis or isinstance(part, bool):
        return 0
    return int(part.ndim) if isinstance(part, _ARRAYS) and _is_mask(part) else 1


def _is_surely_read_right(x: paddle.Tensor, parts: Any) -> bool:
    """Every subscript comes here, so this is one plain loop that clears the common ones."""
    if type(parts) is not tuple or len(parts) < 2:
        return True
    has_array = is_unusual = False
    for part in parts:
        if part is None:
            is_unusual = True
        elif type(part) is not slice and isinstance(part, _ARRAYS):
            has_array = True
            is_unusual = is_unusual or _is_mask(part) or 0 in part.shape
    return not has_array or (not is_unusual and x.is_contiguous())


def _needs_a_look(x: paddle.Tensor, parts: Any) -> bool:
    if _is_surely_read_right(x, parts) or not any(map(_is_index_array, parts)):
        return False
    if any(_axes_taken(part) == 0 and part is not None and part is not Ellipsis for part in parts):
        return False  # True and False are left to Paddle
    return is_eager_on_device(x)


def _has_wide_mask_in_company(parts: Parts) -> bool:
    company = [part for part in parts if part is Ellipsis or _is_index_array(part)]
    return len(company) > 1 and any(_axes_taken(part) > 1 for part in company)


def _one_part_an_axis(x: paddle.Tensor, parts: Parts) -> Parts:
    """Spells out the ellipsis, and masks of several axes."""
    spelt: list[Any] = []
    axis = 0
    for part in parts:
        taken = _axes_taken(part)
        if part is Ellipsis:
            taken = x.ndim - sum(map(_axes_taken, parts))
            spelt += [_WHOLE] * taken
        elif taken > 1:
            if list(part.shape) != list(x.shape[axis : axis + taken]):
                raise IndexError(
                    f"a mask of shape {list(part.shape)} does not match shape {list(x.shape)} "
                    f"from axis {axis}"
                )
            mask = paddle.to_tensor(part, place=x.place) if isinstance(part, np.ndarray) else part
            coordinates = mask.nonzero()
            spelt += [coordinates[:, i].contiguous() for i in range(taken)]
        else:
            spelt.append(part)
        axis += taken
    return (*spelt, *[_WHOLE] * (x.ndim - axis))


def _without_integers(parts: Parts) -> Parts:
    return tuple(p for p in parts if p is None or isinstance(p, slice) or _is_index_array(p))


def _result_axes(parts: dict[int, Any], index_rank: int) -> list[int]:
    """Names each axis of the result by its part's key. The indices' own axes are negative."""
    indexed = [i for i, part in enumerate(parts.values()) if _is_index_array(part)]
    others = [key for key, part in parts.items() if not _is_index_array(part)]
    before = indexed[0] if indexed[-1] - indexed[0] < len(indexed) else 0  # as in NumPy
    return [*others[:before], *range(-index_rank, 0), *others[before:]]


def _with_indexed_axes_first(x: paddle.Tensor, parts: Parts) -> Any:
    view = _paddle_getitem(
        x, tuple(_WHOLE if _is_index_array(p) else p for p in parts if p is not None)
    )
    by_axis = dict(enumerate(_without_integers(parts)))
    if new_axes := [axis for axis, part in by_axis.items() if part is None]:
        view = view.unsqueeze(new_axes)
    # Paddle stacks the indices of a view, so they must have one dtype.
    arrays = {
        axis: part.astype("int64") if str(part.dtype).endswith("int32") else part
        for axis, part in by_axis.items()
        if _is_index_array(part)
    }
    others = [axis for axis in by_axis if axis not in arrays]
    result = _paddle_getitem(view.transpose([*arrays, *others]), tuple(arrays.values()))
    index_rank = result.ndim - len(others)
    found = [*range(-index_rank, 0), *others]
    wanted = _result_axes(by_axis, index_rank)
    return result if found == wanted else result.transpose([found.index(axis) for axis in wanted])


def _as_if_without_none(value: Any, parts: Parts) -> Any:
    """The value to assign once each `None` has been taken out of the subscript."""
    by_axis = dict(enumerate(_without_integers(parts)))
    index_rank = max(1 if _is_mask(p) else p.ndim for p in parts if _is_index_array(p))
    given = _result_axes(by_axis, index_rank)
    wanted = _result_axes({axis: p for axis, p in by_axis.items() if p is not None}, index_rank)
    spare = [1] * len(given) + list(value.shape)
    sizes = dict(zip(given, spare[-len(given) :], strict=True))
    shape = [sizes[axis] for axis in wanted]
    if np.prod(shape) != value.size:
        raise ValueError(f"a value of shape {list(value.shape)} is longer than 1 along a new axis")
    kept = [axis for axis in given if axis in wanted]
    return value.reshape([sizes[axis] for axis in kept]).transpose(
        [kept.index(axis) for axis in wanted]
    )


def _would_be_misread(x: paddle.Tensor, parts: Parts) -> bool:
    return (
        (not x.is_contiguous() and any(map(_is_index_array, parts[1:])))
        or any(part is None or (_is_index_array(part) and 0 in part.shape) for part in parts)
        or _has_wide_mask_in_company(parts)
    )


@fix.defines("paddle.Tensor._getitem_dygraph")
def _getitem(x: paddle.Tensor, parts: Any) -> Any:
    if _needs_a_look(x, parts) and _would_be_misread(x, parts):
        return _with_indexed_axes_first(x, _one_part_an_axis(x, parts))
    return _paddle_getitem(x, parts)


@fix.defines("paddle.Tensor._setitem_dygraph")
def _setitem(x: paddle.Tensor, parts: Any, value: Any) -> Any:
    if not _needs_a_look(x, parts):
        return _paddle_setitem(x, parts, value)
    if isinstance(value, _ARRAYS) and value.size == 0 and _getitem(x, parts).size == 0:
        return None
    if any(part is None for part in parts) or _has_wide_mask_in_company(parts):
        parts = _one_part_an_axis(x, parts)
        if not isinstance(value, _NUMBERS):
            value = _as_if_without_none(
                value if isinstance(value, _ARRAYS) else np.array(value), parts
            )
        parts = tuple(part for part in parts if part is not None)
    if isinstance(value, _NUMBERS) and any(_is_index_array(p) and _is_mask(p) for p in parts[1:]):
        value = paddle.to_tensor(value, x.dtype, x.place)
    return _paddle_setitem(x, parts, value)


@fix.probe
def _is_needed() -> bool:
    values, index = np.arange(27.0).reshape(3, 3, 3), np.array([0, 0])
    return not np.array_equal(paddle.to_tensor(values)[None, index].numpy(), values[None, index])
