"""Zeroes all gradients in a few launches, where Paddle takes one each."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _backend


def _together(original: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(original)
    def clear(self: Any, set_to_zero: bool = True) -> None:
        _backend.native().zero_together(lambda: original(self, set_to_zero))

    return clear


def apply() -> None:
    paddle.optimizer.Optimizer.clear_grad = _together(paddle.optimizer.Optimizer.clear_grad)
    paddle.nn.Layer.clear_gradients = _together(paddle.nn.Layer.clear_gradients)
