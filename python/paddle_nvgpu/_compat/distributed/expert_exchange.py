"""Sends tokens to other ranks' experts, and back, in one all-to-all.

Paddle's `global_scatter` and `global_gather` for plugins send and receive one by one, and hang.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import paddle
from paddle import distributed

from paddle_nvgpu._compat._placement import runs_on_device
from paddle_nvgpu._compat._probing import binary_mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

# [ranks, experts of a rank]
Counts = np.ndarray[Any, Any]


def _transposed(rows: Any, counts: Counts) -> Any:
    """From runs in the order of `counts` to the order of its transpose."""
    starts = (counts.cumsum() - counts.ravel()).reshape(counts.shape).T.ravel()
    lengths = counts.T.ravel()
    order = np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())
    return rows[paddle.to_tensor(order, place=rows.place)]


def _exchanged(rows: Any, sent: Counts, received: Counts, group: Any) -> Any:
    """Each rank gets a spare row, since Paddle refuses an empty tensor."""
    spare = paddle.zeros([1, *rows.shape[1:]], rows.dtype)
    sizes, arriving = sent.sum(1).tolist(), received.sum(1).tolist()
    padded = paddle.concat([each for part in rows.split(sizes) for each in (part, spare)])
    out = paddle.empty([sum(arriving) + len(arriving), *rows.shape[1:]], rows.dtype)
    distributed.alltoall_single(
        out, padded, [n + 1 for n in sizes], [n + 1 for n in arriving], group
    )
    return paddle.concat([part[:-1] for part in out.split([n + 1 for n in arriving])])


class _Move(paddle.autograd.PyLayer):
    @staticmethod
    def forward(
        context: Any, rows: Any, own: Counts, others: Counts, group: Any, goes_out: bool
    ) -> Any:
        context.way_back = (own, others, group, not goes_out)
        if goes_out:
            return _transposed(_exchanged(rows, own, others, group), others)
        return _exchanged(_transposed(rows, others.T), others, own, group)

    @staticmethod
    def backward(context: Any, gradient: Any) -> Any:
        return _Move.apply(gradient, *context.way_back)


def _moving(original: Callable[..., Any], goes_out: bool) -> Callable[..., Any]:
    def move(
        x: Any, local_count: Any, global_count: Any, group: Any = None, use_calc_stream: bool = True
    ) -> Any:
        is_member = group is None or group.is_member()
        if not (paddle.in_dynamic_mode() and runs_on_device(x) and is_member):
            return original(x, local_count, global_count, group, use_calc_stream)
        ranks = distributed.get_world_size(group)
        own, others = (each.numpy().reshape(ranks, -1) for each in (local_count, global_count))
        return _Move.apply(x, own, others, group, goes_out)

    return move


fix.rebuilds("paddle.distributed.utils.moe_utils.global_scatter")(
    lambda original: _moving(original, True)
)
fix.rebuilds("paddle.distributed.utils.moe_utils.global_gather")(
    lambda original: _moving(original, False)
)


@fix.probe
def _is_needed() -> bool:
    return binary_mentions("global_scatter")
