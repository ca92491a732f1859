"""Makes `paddle.fft` remember which dtypes are integers and which are floats.

It finds that out by comparing a tensor's dtype with each of them, up to 26 times in one call, which
takes longer than a small transform does.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._compat._placement import is_eager_on_device


def _remembering(check: Callable[[Any], bool]) -> Callable[[Any], bool]:
    answers: dict[int, bool] = {}

    @functools.wraps(check)
    def remembered(x: Any) -> bool:
        if not is_eager_on_device(x):
            return check(x)
        dtype = int(x.dtype)
        if dtype not in answers:
            answers[dtype] = check(x)
        return answers[dtype]

    return remembered


def apply() -> None:
    for name in ("is_integer", "is_floating_point"):
        setattr(paddle.fft, name, _remembering(getattr(paddle.fft, name)))
