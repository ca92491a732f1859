"""Refuses a view that reaches outside its memory, which Paddle does not check.

The bound is the block that the allocator gave, so it may lie a little past the last element.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _places
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.around("paddle.as_strided")
def _as_strided(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    view = original(*args, **kwargs)
    if not paddle.in_dynamic_mode() or view.size == 0 or not _places.is_ours(view.place):
        return view
    reaches = [(size - 1) * stride for size, stride in zip(view.shape, view.strides, strict=True)]
    start, count = (size // view.element_size() for size in (view._offset(), view._holder_size()))
    first = start + sum(reach for reach in reaches if reach < 0)
    last = start + sum(reach for reach in reaches if reach > 0)
    if first < 0 or last >= count:
        raise ValueError(
            f"as_strided: shape {list(view.shape)} with strides {view.strides} reaches elements "
            f"{first} to {last}, outside the memory's [0, {count})"
        )
    return view


@fix.probe
def _is_needed() -> bool:
    return not raises(lambda: paddle.ones([4]).as_strided([1000], [1000]), "")
