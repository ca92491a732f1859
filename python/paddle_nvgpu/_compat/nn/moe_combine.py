"""Gives the weights of `moe_combine` a gradient of their own shape.

Paddle's op leaves the sum over the features to its caller, and its twin for auto-parallel does not.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.around("paddle.incubate.nn.functional.moe_combine")
def _combine(
    original: Callable[..., Any],
    x: Any,
    combine_weights: Any,
    scatter_index: Any,
    name: str | None = None,
) -> Any:
    if not paddle.framework.in_dynamic_or_pir_mode():
        return original(x, combine_weights, scatter_index, name)
    return paddle._C_ops.moe_combine_auto(x, combine_weights, scatter_index)


@fix.probe
def _is_needed() -> bool:
    x, rows = paddle.ones([1, 2]), paddle.zeros([1, 1], "int32")
    return bool(paddle._C_ops.moe_combine_grad(x, paddle.ones([1, 1]), rows, x)[1].ndim == 3)
