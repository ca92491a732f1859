"""Zeroes all gradients in a few launches, where Paddle takes one each."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _backend
from paddle_nvgpu._compat._probing import kernels_run, with_gradients
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.SPEED)


@fix.around("paddle.optimizer.Optimizer.clear_grad", "paddle.nn.Layer.clear_gradients")
def _together(original: Callable[..., None], self: Any, set_to_zero: bool = True) -> None:
    _backend.native().zero_together(lambda: original(self, set_to_zero))


@fix.probe
def _is_needed() -> bool:
    return kernels_run(paddle.optimizer.SGD(parameters=with_gradients(3)).clear_grad).total() >= 3
