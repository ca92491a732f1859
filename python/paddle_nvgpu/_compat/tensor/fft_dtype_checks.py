"""Makes `paddle.fft` remember which dtypes are integers and which are floats.

It finds that out by comparing a tensor's dtype with each of them, up to 26 times in one call, which
takes longer than a small transform does.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._compat._placement import is_eager_on_device
from paddle_nvgpu._compat._probing import mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.SPEED)


@fix.rebuilds("paddle.fft.is_integer", "paddle.fft.is_floating_point")
def _remembering(check: Callable[..., bool]) -> Callable[..., bool]:
    answers: dict[int, bool] = {}

    def remembered(*args: Any, **kwargs: Any) -> bool:
        if kwargs or len(args) != 1 or not is_eager_on_device(x := args[0]):
            return check(*args, **kwargs)
        dtype = int(x.dtype)
        if dtype not in answers:
            answers[dtype] = check(x)
        return answers[dtype]

    return remembered


@fix.probe
def _is_needed() -> bool:
    return mentions(paddle.is_integer, "dtype ==")
