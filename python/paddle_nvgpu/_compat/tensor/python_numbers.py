"""Lets `float`, `int` and `complex` take a tensor of one element, whatever its rank.

Paddle leaves that to NumPy, whose newer releases refuse all but 0-d arrays. GradScaler converts its
scale in this way, and would raise at the first overflow.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.rebuilds("paddle.Tensor.__float__", "paddle.Tensor.__int__", "paddle.Tensor.__complex__")
def _of_any_rank(original: Callable[[paddle.Tensor], Any]) -> Callable[[paddle.Tensor], Any]:
    def convert(tensor: paddle.Tensor) -> Any:
        if tensor.ndim and tensor.size == 1 and tensor.place.is_custom_place():
            tensor = tensor.detach().reshape([])
        return original(tensor)

    return convert


@fix.probe
def _is_needed() -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # older releases of NumPy only warn
        return raises(lambda: float(paddle.ones([1])), "scalar")
