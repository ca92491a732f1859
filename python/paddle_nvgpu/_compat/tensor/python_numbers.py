"""Lets `float`, `int` and `complex` take a tensor of one element, whatever its rank.

Paddle leaves that to NumPy, whose newer releases refuse all but 0-d arrays. GradScaler converts its
scale in this way, and would raise at the first overflow. So would `fftshift` and every other
function that passes on `paddle.shape` of a vector, which is on the host.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind
from paddle_nvgpu._places import is_ours

fix = Fix(__name__, Kind.FAULT)


def _may_be_a_shape(tensor: paddle.Tensor) -> bool:
    return tensor.dtype == paddle.int64 and is_ours(paddle.framework._current_expected_place_())


@fix.rebuilds(*(f"paddle.Tensor.__{name}__" for name in ("float", "int", "complex", "index")))
def _of_any_rank(original: Callable[[paddle.Tensor], Any]) -> Callable[[paddle.Tensor], Any]:
    def convert(tensor: paddle.Tensor) -> Any:
        if (
            tensor.ndim
            and tensor.size == 1
            and (tensor.place.is_custom_place() or _may_be_a_shape(tensor))
        ):
            tensor = tensor.detach().reshape([])
        return original(tensor)

    return convert


@fix.probe
def _is_needed() -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # older releases of NumPy only warn
        return raises(lambda: float(paddle.ones([1])), "scalar")
