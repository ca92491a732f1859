"""Timing one call in both frameworks, on the same data."""

from __future__ import annotations

import math
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import paddle
import torch
from paddle_nvgpu import _backend

RUNS = 5
CALLS_PER_RUN = 10
# A run of a small op is lengthened to this, so that its one synchronisation does not count.
SHORTEST_RUN_SECONDS = 0.004
# A run of a slow op is cut to this, or to one call.
LONGEST_RUN_SECONDS = 0.05

Call = Callable[[], Any]


@dataclass(frozen=True)
class Case:
    """`bytes_moved` is the least that the op must read and write, or 0 if that is not its limit.

    `expected` gives the result to compare with, where that of `theirs` is too inexact.
    """

    name: str
    ours: Call
    theirs: Call
    bytes_moved: int = 0
    expected: Call | None = None


@dataclass(frozen=True)
class Pair:
    """The same values as a tensor of each framework."""

    ours: paddle.Tensor
    theirs: torch.Tensor

    @property
    def nbytes(self) -> int:
        return int(self.theirs.nbytes)


def use_gpu() -> None:
    """Stops unless both frameworks have one. An op with no native kernel is then an error."""
    if _backend.loaded_backend() != "cuda" or not torch.cuda.is_available():
        sys.exit("The benchmarks need a GPU that both frameworks can use.")
    paddle.set_flags({"FLAGS_enable_api_kernel_fallback": False})
    paddle.set_device("nvgpu")


def pair(theirs: torch.Tensor, grad: bool = False) -> Pair:
    ours = paddle.from_dlpack(theirs.detach().contiguous()).clone()
    paddle.device.synchronize()
    ours.stop_gradient = not grad
    return Pair(ours, theirs.requires_grad_(grad))


def uniform(shape: Iterable[int], dtype: str, low: float, high: float, grad: bool = False) -> Pair:
    values = torch.empty(tuple(shape), device="cuda").uniform_(low, high)
    return pair(values.to(getattr(torch, dtype)), grad)


def _run_seconds(call: Call, calls: int) -> float:
    torch.cuda.synchronize()  # the whole device, so Paddle's stream too
    start = time.perf_counter()
    for _ in range(calls):
        call()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / calls


def seconds_each(*contenders: Call) -> list[float]:
    """Median wall time a call. The contenders take turns, so that both meet the same clocks."""
    for call in contenders:
        _run_seconds(call, 1)
    guesses = [_run_seconds(call, 2) for call in contenders]
    calls = max(CALLS_PER_RUN, int(SHORTEST_RUN_SECONDS / min(guesses)))
    calls = min(calls, max(1, int(LONGEST_RUN_SECONDS / max(guesses))))
    runs = [[_run_seconds(call, calls) for call in contenders] for _ in range(RUNS)]
    return [statistics.median(times) for times in zip(*runs, strict=True)]


def copy_bandwidth() -> float:
    """Bytes read and written a second by a device-to-device copy."""
    source = torch.rand(2**27, device="cuda")
    target = torch.empty_like(source)
    return float(2 * source.nbytes / seconds_each(lambda: target.copy_(source))[0])


def _first_values(result: Any) -> torch.Tensor:
    tensor = (result[0] if isinstance(result, tuple | list) else result).detach().contiguous()
    values = torch.from_dlpack(tensor).flatten()
    return values.to("cuda", torch.complex128 if values.is_complex() else torch.float64, copy=True)


def disagreement(case: Case) -> float:
    """The relative distance between the first results, since a wrong one has no speed."""
    ours, theirs = _first_values(case.ours()), _first_values((case.expected or case.theirs)())
    if len(ours) != len(theirs):
        return math.inf
    return float((ours - theirs).norm()) / max(float(theirs.norm()), sys.float_info.min)
