"""Lets `linalg.lstsq` run, which refuses every device but "cpu" and "gpu".

It asks for the device only to check the driver, and our kernel takes all four of the CPU's. So
Paddle's own code runs, with a `paddle` whose `get_device` answers "cpu".
"""

from __future__ import annotations

import functools
import types
from typing import Any

import paddle

from paddle_nvgpu import _patching


class _AsIfOnTheCpu:
    def __getattr__(self, name: str) -> Any:
        return getattr(paddle, name)

    def get_device(self) -> str:
        return "cpu"


def apply() -> None:
    original = paddle.linalg.lstsq
    names = original.__globals__ | {"paddle": _AsIfOnTheCpu()}
    copy = types.FunctionType(original.__code__, names, argdefs=original.__defaults__)

    @functools.wraps(original)
    def lstsq(*args: Any, **kwargs: Any) -> Any:
        return copy(*args, **kwargs)

    _patching.replace("lstsq", original, lstsq)
    paddle.Tensor.lstsq = lstsq
