"""Sums the gradients of a token that `MoELayer` sends to several experts. Paddle keeps one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle.incubate.distributed.models.moe import moe_layer

from paddle_nvgpu._compat._placement import is_eager_on_device
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.around("paddle.incubate.distributed.models.moe.moe_layer._local_gather")
def _gather(
    original: Callable[..., Any],
    inp: Any,
    pos: Any,
    out_batch_size: int,
    maybe_overlap: bool = True,
) -> Any:
    if not (maybe_overlap and is_eager_on_device(inp) and pos.size):
        return original(inp, pos, out_batch_size, maybe_overlap)
    return paddle.zeros([out_batch_size, inp.shape[-1]], inp.dtype).index_add(pos, 0, inp)


@fix.probe
def _is_needed() -> bool:
    return bool(moe_layer._local_gather(paddle.ones([2, 1]), paddle.zeros([2], "int64"), 1) == 1)
