"""Lets the kernel of `kl_div` sum its terms, which Paddle writes out and reads again."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle import _C_ops

from paddle_nvgpu._compat._placement import is_eager_on_device
from paddle_nvgpu._compat._probing import kernels_run
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.SPEED)


@fix.around("paddle.nn.functional.kl_div")
def _kl_div(
    original: Callable[..., Any],
    input: Any,
    label: Any,
    reduction: str = "mean",
    log_target: bool = False,
    name: str | None = None,
) -> Any:
    if (
        reduction in ("mean", "sum", "batchmean")
        and is_eager_on_device(input)
        and is_eager_on_device(label)
        and input.dtype == label.dtype
        and input.size > 0
    ):
        return _C_ops.kldiv_loss(input, label, reduction, log_target)
    return original(input, label, reduction, log_target, name)


@fix.probe
def _is_needed() -> bool:
    x = paddle.ones([2])
    return "sum" in kernels_run(lambda: paddle.nn.functional.kl_div(x, x, "sum"))
