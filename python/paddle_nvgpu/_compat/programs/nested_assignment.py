"""Makes `x[i][j] = v` reach `x` under `to_static`, as it does in eager mode.

A graph has no views, so `x[i]` is a copy. An assignment to one is repeated on its source.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

import paddle
from paddle.autograd.backward_utils import ValueDict
from paddle.base.dygraph.base import in_to_static_mode

from paddle_nvgpu._compat._placement import runs_on_device
from paddle_nvgpu._compat.tensor._subscripts import is_index_array, is_truth_value
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT, after=["assigned_values"])

# For each program, the source and the subscript of each value that would be a view in eager mode.
_origins: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()


def _gives_a_view(indices: Any) -> bool:
    return not any(
        isinstance(part, list | tuple | range) or is_index_array(part) or is_truth_value(part)
        for part in (indices if isinstance(indices, tuple) else (indices,))
    )


@fix.around("paddle.base.variable_index._getitem_static")
def _getitem(original: Callable[..., Any], x: Any, indices: Any) -> Any:
    part = original(x, indices)
    is_traced = in_to_static_mode() and runs_on_device(x) and x.is_dense_tensor_type()
    if is_traced and _gives_a_view(indices) and not part.is_same(x):
        _origins.setdefault(paddle.static.default_main_program(), ValueDict())[part] = x, indices
    return part


@fix.around("paddle.base.variable_index._setitem_static")
def _setitem(original: Callable[..., Any], x: Any, indices: Any, values: Any) -> Any:
    origins = _origins.get(paddle.static.default_main_program(), ValueDict())
    origin = origins.get(x) if origins else None
    result = original(x, indices, values)
    if origin:
        origins[result] = source, subscript = origin
        # It is read again, since the source may have changed.
        source[subscript] = original(source[subscript], indices, values)
    return result


def _with_a_corner_set(x: Any) -> Any:
    y = x + 0
    y[0][0] = 1
    return y


@fix.probe
def _is_needed() -> bool:
    graph = paddle.jit.to_static(_with_a_corner_set, full_graph=True, backend=None)
    return not graph(paddle.zeros([2, 2])).sum()
