"""Joins the gradient of a tensor that `RowParallelLinear` has split along the axis that it split.

Paddle joins it along the first.
"""

from __future__ import annotations

from typing import Any

import paddle
from paddle.distributed.fleet.layers.mpu import mp_ops

from paddle_nvgpu._compat._probing import mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.defines("paddle.distributed.fleet.layers.mpu.mp_ops.c_split_eager")
class _Split(paddle.autograd.PyLayer):
    @staticmethod
    def forward(context: Any, tensor: Any, group: Any, rank: int, nranks: int) -> Any:
        context.group = group
        return tensor.chunk(nranks, -1)[rank].clone()

    @staticmethod
    def backward(context: Any, gradient: Any) -> Any:
        parts: list[Any] = []
        paddle.distributed.all_gather(parts, gradient.contiguous(), context.group)
        return paddle.concat(parts, -1)


@fix.probe
def _is_needed() -> bool:
    return mentions(mp_ops.c_split_eager.backward, "out_shape[0] * ctx.nranks")
