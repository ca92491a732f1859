"""Makes `ReduceOp.AVG` work.

Paddle's Python first asks for the NCCL version, which only a CUDA build has. Its C++ then has no
way to pass AVG to a plugin, so the call goes through as a sum, with a note to our collectives.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle.base import core

from paddle_nvgpu import _backend
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)

REDUCTIONS = ("all_reduce", "reduce", "reduce_scatter", "reduce_scatter_tensor")


@fix.defines("paddle.base.core.nccl_version")
def _nccl_version() -> int:
    return int(_backend.native().nccl_version())


def _is_mean(argument: object) -> bool:
    return isinstance(argument, core.ReduceOp) and argument == core.ReduceOp.AVG


def _as_sum(argument: object) -> object:
    return core.ReduceOp.SUM if _is_mean(argument) else argument


@fix.around(
    *(
        f"paddle.base.core.ProcessGroupCustom.{name}{stream}"
        for name in REDUCTIONS
        for stream in ("", "_on_calc_stream")
    )
)
def _reduce(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if not any(map(_is_mean, (*args, *kwargs.values()))):
        return original(*args, **kwargs)
    _backend.native().take_sums_as_means(True)
    try:
        return original(*map(_as_sum, args), **{k: _as_sum(v) for k, v in kwargs.items()})
    finally:
        _backend.native().take_sums_as_means(False)


@fix.probe
def _is_needed() -> bool:
    return not hasattr(core, "nccl_version")
