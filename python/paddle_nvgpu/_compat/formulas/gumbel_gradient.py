"""Gives `gumbel_softmax` the gradient of its soft sample, also when the result is one-hot.

Paddle's gradient op gets only the result. So it lacks the factor 1 / temperature, and is 0 if the
result is one-hot.
"""

from __future__ import annotations

from typing import Any

import paddle

from paddle_nvgpu._compat.formulas._tools import (
    HALVES,
    Original,
    is_ours,
    records_gradient,
    with_gradient_of,
)
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.around("paddle.nn.functional.gumbel_softmax")
def _gumbel_softmax(
    original: Original,
    x: Any,
    temperature: float = 1.0,
    hard: bool = False,
    axis: int = -1,
    name: str | None = None,
) -> Any:
    is_right = temperature == 1 and not hard
    if is_right or not (is_ours(x) and records_gradient(x)) or 0 in x.shape or not x.ndim:
        return original(x, temperature, hard, axis, name)
    # Rounded to a half type, the largest shares would often tie.
    sample = soft = original(
        x.astype("float32") if x.dtype in HALVES else x, temperature, False, axis
    )
    if hard:
        winners = soft.argmax(axis, keepdim=True)
        ones = paddle.ones_like(winners, soft.dtype)
        zeros = paddle.zeros_like(soft)
        sample = paddle._C_ops.put_along_axis(zeros, winners, ones, axis % x.ndim, "assign", True)
    return with_gradient_of(soft / temperature, sample).astype(x.dtype)


@fix.probe
def _is_needed() -> bool:
    x = paddle.zeros([2]).requires_grad_()
    paddle.nn.functional.gumbel_softmax(x, hard=True)[0].backward()
    return not x.grad.astype("bool").any()
