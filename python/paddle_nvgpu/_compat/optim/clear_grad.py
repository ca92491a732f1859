"""Zeroes all gradients in a few launches, where Paddle takes one each."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _backend
from paddle_nvgpu._patching import around


def _together(original: Callable[..., None], self: Any, set_to_zero: bool = True) -> None:
    _backend.native().zero_together(lambda: original(self, set_to_zero))


def apply() -> None:
    around(paddle.optimizer.Optimizer, "clear_grad")(_together)
    around(paddle.nn.Layer, "clear_gradients")(_together)
