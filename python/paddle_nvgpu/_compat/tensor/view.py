"""Lets `view` take an activation that a convolution left channels-last in memory.

On the CPU such a tensor is dense, so code may view it as any shape. Here it first becomes dense,
in place, so that the view still shares its memory. `item(position)` counts through memory, so it
reads a dense copy of any strided tensor.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._compat._placement import dense_copy, is_eager_on_device
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


def _is_channels_last(x: Any) -> bool:
    return (
        isinstance(x, paddle.Tensor)
        and x.place.is_custom_place()
        and x.ndim > 2
        and x.strides[1] == 1
        and not x.is_contiguous()
    )


@fix.rebuilds("paddle._C_ops.view_shape", "paddle._C_ops.view_dtype")
def _retrying_dense(original: Callable[..., Any]) -> Callable[..., Any]:
    def view(x: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return original(x, *args, **kwargs)
        except ValueError:
            if not _is_channels_last(x):
                raise
        return original(x.contiguous(), *args, **kwargs)

    return view


@fix.around("paddle.Tensor.item")
def _item(original: Callable[..., Any], x: paddle.Tensor, *position: int) -> Any:
    is_strided = len(position) == 1 and is_eager_on_device(x) and not x.is_contiguous()
    return original(dense_copy(x) if is_strided else x, *position)
