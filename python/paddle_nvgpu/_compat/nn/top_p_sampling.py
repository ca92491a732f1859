"""Composes `top_p_sampling`, whose kernel only a CUDA build of Paddle has."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._compat._placement import runs_on_device
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)

NAME = "top_p_sampling"
MODES = ("truncated", "non-truncated")


def _uniform(like: Any, seed: int) -> Any:
    """A negative seed means the device's generator, for which `uniform` wants 0."""
    own_seed = 0 if seed < 0 else seed % (2**31 - 1) + 1
    return paddle.uniform(paddle.shape(like), "float32", 0.0, 1.0, own_seed)


@fix.around("paddle.tensor.top_p_sampling")
def _sample(
    original: Callable[..., Any],
    x: Any,
    ps: Any,
    threshold: Any = None,
    topp_seed: Any = None,
    seed: int = -1,
    k: int = 0,
    mode: str = "truncated",
    return_top: bool = False,
    name: str | None = None,
) -> Any:
    if not runs_on_device(x):
        return original(x, ps, threshold, topp_seed, seed, k, mode, return_top, name)
    if x.ndim != 2:
        raise ValueError(f"{NAME}: x must be [batch, vocabulary], but has shape {list(x.shape)}")
    if mode not in MODES:
        raise ValueError(f"{NAME}: mode must be {' or '.join(MODES)}, not {mode!r}")

    falling, tokens = paddle._C_ops.argsort(x, 1, True, True)
    running = falling.astype("float32").cumsum(1)
    reach = paddle.minimum(ps.astype("float32").reshape([-1, 1]), running[:, -1:])
    if mode == "non-truncated":  # the token that crosses p keeps all its probability
        reach = running.take_along_axis((running < reach).sum(1, keepdim=True), 1)
    if topp_seed is None:
        draws = _uniform(reach, seed)
    else:
        draws = paddle.concat([_uniform(reach[:1], own) for own in topp_seed.flatten().tolist()])
    rank = (running < reach * draws).sum(1, keepdim=True)
    if threshold is not None:
        allowed = (falling >= threshold.astype(x.dtype).reshape([-1, 1])).sum(1, keepdim=True)
        rank = paddle.minimum(rank, (allowed - 1).clip(0))
    chosen = (falling.take_along_axis(rank, 1), tokens.take_along_axis(rank, 1))
    return (*chosen, falling[:, :k], tokens[:, :k]) if return_top else chosen


@fix.probe
def _is_needed() -> bool:
    x, ps = paddle.ones([1, 1]), paddle.ones([1])
    return raises(lambda: paddle.tensor.top_p_sampling(x, ps), "not registered")
