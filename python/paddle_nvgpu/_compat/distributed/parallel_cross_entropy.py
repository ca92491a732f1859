"""Computes `ParallelCrossEntropy` from each rank's log-sum-exp.

Paddle's kernel for plugins takes the other ranks' labels for bad ones.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle import distributed
from paddle.distributed.fleet.layers.mpu.mp_ops import _mp_allreduce

from paddle_nvgpu._compat._placement import is_eager_on_device
from paddle_nvgpu._compat._probing import binary_mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.around("paddle.distributed.fleet.layers.mpu.mp_ops._c_softmax_with_cross_entropy")
def _cross_entropy(
    original: Callable[..., Any],
    logits: Any,
    label: Any,
    group: Any = None,
    return_softmax: bool = False,
    ignore_index: int = -100,
) -> Any:
    if not is_eager_on_device(logits) or (group is not None and not group.is_member()):
        return original(logits, label, group, return_softmax, ignore_index)
    group = group or distributed.collective._get_default_group()
    share, label = logits.shape[-1], label.reshape([*logits.shape[:-1], 1])
    wide = logits if logits.dtype == paddle.float64 else logits.astype("float32")
    with paddle.amp.auto_cast(enable=False):
        own_total = paddle.logsumexp(wide, -1, keepdim=True)
        peak = own_total.detach().clone()
        distributed.all_reduce(peak, distributed.ReduceOp.MAX, group)
        counts = label != ignore_index
        label = label * counts.astype(label.dtype)
        # The lookup reports a label that no rank has.
        paddle._C_ops.embedding(label, paddle.empty([share * group.nranks, 1]), -1, False)
        place = label - share * group.rank
        chosen = wide.take_along_axis(place.clip(0, share - 1), -1)
        parts = [(own_total - peak).exp(), chosen.masked_fill((place < 0) | (place >= share), 0)]
        total, chosen = _mp_allreduce(paddle.stack(parts), group=group).unbind(0)
        total = total.log() + peak
        loss = (total - chosen).masked_fill(~counts, 0).astype(logits.dtype)
    return (loss, (wide - total).exp().detach().astype(logits.dtype)) if return_softmax else loss


@fix.probe
def _is_needed() -> bool:
    return binary_mentions("c_softmax_with_cross_entropy")
