"""Takes a subscript apart into steps that Paddle gets right, in eager mode and in a static graph.

Integers are applied first, as in Paddle and PyTorch. NumPy would count them among the tensors.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import paddle

Parts = tuple[Any, ...]
Read = Callable[[Any, Parts], Any]

NUMBERS = (int, float, complex, np.generic)
ARRAYS = (paddle.Tensor, np.ndarray, paddle.pir.Value)
WHOLE = slice(None)


def is_mask(part: Any) -> bool:
    if isinstance(part, np.ndarray):
        return bool(part.dtype == np.bool_)
    return bool(part.element_size() == 1 and part.dtype == paddle.bool)  # comparing dtypes is slow


def is_index_array(part: Any) -> bool:
    return isinstance(part, ARRAYS) and part.ndim > 0


def is_truth_value(part: Any) -> bool:
    if isinstance(part, ARRAYS):
        return part.ndim == 0 and is_mask(part)
    return isinstance(part, bool | np.bool_)


def axes_taken(part: Any) -> int:
    if part is None or part is Ellipsis or is_truth_value(part):
        return 0
    return int(part.ndim) if isinstance(part, ARRAYS) and is_mask(part) else 1


def _as_tensor(array: Any, x: Any) -> Any:
    if not isinstance(array, np.ndarray):
        return array
    return (
        paddle.to_tensor(array, place=x.place) if paddle.in_dynamic_mode() else paddle.assign(array)
    )


def _coordinates(x: Any, mask: Any) -> list[Any]:
    found = paddle.nonzero(_as_tensor(mask, x))
    columns = [found[:, i] for i in range(mask.ndim)]
    return [each.contiguous() for each in columns] if paddle.in_dynamic_mode() else columns


def _one_part_an_axis(x: Any, parts: Parts) -> list[Any]:
    """Spells out the ellipsis, and masks of several axes."""
    spare = x.ndim - sum(map(axes_taken, parts))
    if spare < 0:
        raise IndexError(f"{x.ndim - spare} indices are too many for shape {list(x.shape)}")
    if sum(part is Ellipsis for part in parts) > 1:
        raise IndexError("a subscript can have only one ellipsis")
    spelt: list[Any] = []
    axis = 0
    for part in parts:
        taken = spare if part is Ellipsis else axes_taken(part)
        if is_index_array(part) and is_mask(part):
            sizes = zip(part.shape, x.shape[axis : axis + taken], strict=True)
            if any(given != size and -1 not in (given, size) for given, size in sizes):
                raise IndexError(
                    f"a mask of shape {list(part.shape)} does not match shape {list(x.shape)} "
                    f"from axis {axis}"
                )
        if part is Ellipsis:
            spelt += [WHOLE] * taken
        else:
            spelt += _coordinates(x, part) if taken > 1 else [part]
        axis += taken
    return spelt + [WHOLE] * (x.ndim - axis)


def _result_axes(parts: dict[int, Any]) -> list[int]:
    """Names each axis of the result by its part's key. The indices' own axes are negative."""
    indexed = [i for i, part in enumerate(parts.values()) if is_index_array(part)]
    others = [key for key, part in parts.items() if not is_index_array(part)]
    if not indexed:
        return others
    rank = max(1 if is_mask(part) else part.ndim for part in filter(is_index_array, parts.values()))
    before = indexed[0] if indexed[-1] - indexed[0] < len(indexed) else 0  # as in NumPy
    return [*others[:before], *range(-rank, 0), *others[before:]]


def _reordered(x: Any, axes: list[int], wanted: list[int]) -> Any:
    return x if axes == wanted else x.transpose([axes.index(axis) for axis in wanted])


class Subscript:
    """Integers and slices make a view, which gains the new axes, and which the arrays then index.

    True and False are masks for a new axis each.
    """

    def __init__(self, x: Any, parts: Parts) -> None:
        self._x = x
        spelt = _one_part_an_axis(x, parts)
        self.truth_values = list(filter(is_truth_value, spelt))
        self.for_old_axes = tuple(part for part in spelt if axes_taken(part))
        self.basic = tuple(WHOLE if is_index_array(part) else part for part in self.for_old_axes)

        kept = [p for p in spelt if isinstance(p, slice) or is_index_array(p) or not axes_taken(p)]
        self.new_axes = [axis for axis, part in enumerate(kept) if not axes_taken(part)]
        self._by_axis = dict(enumerate(kept))
        for axis, part in enumerate(kept):
            if is_truth_value(part):
                self._by_axis[axis] = (
                    part.reshape([1]) if isinstance(part, ARRAYS) else np.array([part])
                )
        self._indexed = [axis for axis, part in self._by_axis.items() if is_index_array(part)]
        self._others = [axis for axis in self._by_axis if axis not in self._indexed]
        self._given = _result_axes(self._by_axis)
        self._indices_first = [axis for axis in self._given if axis < 0] + self._others

    @property
    def has_arrays(self) -> bool:
        return bool(self._indexed)

    def _indices(self) -> Parts:
        """Paddle stacks them, so they must have one dtype."""
        arrays = (_as_tensor(self._by_axis[axis], self._x) for axis in self._indexed)
        return tuple(
            _coordinates(self._x, each)[0] if is_mask(each) else each.astype("int64")
            for each in arrays
        )

    def _view(self, read: Read) -> Any:
        """With the indexed axes first."""
        view = read(self._x, self.basic) if self.basic else self._x
        view = view.unsqueeze(self.new_axes) if self.new_axes else view
        return _reordered(view, list(self._by_axis), self._indexed + self._others)

    def elements(self, read: Read) -> Any:
        if not self.has_arrays:
            return self._view(read)
        found = read(self._view(read), self._indices())
        return _reordered(found, self._indices_first, self._given)

    def _laid_out(self, value: Any, wanted: list[int]) -> Any:
        """A value to assign, for a subscript that gives the axes `wanted` and no others."""
        if isinstance(value, NUMBERS):
            return value
        value = value if isinstance(value, ARRAYS) else np.array(value)
        if not value.ndim:
            return value
        shape, library = list(value.shape), np if isinstance(value, np.ndarray) else paddle
        spare = value.ndim - len(self._given)
        if spare < 0:
            value = value[(None,) * -spare]
        axes = [None] * spare + self._given
        dropped = tuple(i for i, axis in enumerate(axes) if axis not in wanted)
        if any(value.shape[i] not in (1, -1) for i in dropped):
            raise ValueError(f"a value of shape {shape} is longer than 1 along a new axis")
        value = library.squeeze(value, dropped) if dropped else value
        return _reordered(value, [axis for axis in self._given if axis in wanted], wanted)

    def value_for_old_axes(self, value: Any) -> Any:
        old = {axis: part for axis, part in self._by_axis.items() if axis not in self.new_axes}
        return self._laid_out(value, _result_axes(old))

    def updated_part(self, read: Read, value: Any) -> Any:
        """A copy of the view that `basic` selects, in which the indexed elements hold `value`."""
        value = self._laid_out(value, self._indices_first)
        updated = paddle.index_put(self._view(read), self._indices(), value)
        updated = _reordered(updated, self._indexed + self._others, list(self._by_axis))
        return updated.squeeze(self.new_axes) if self.new_axes else updated
