"""Serves `paddle.device.cuda`, `paddle.cuda` and the CUDA generators through `paddle.device`.

As on `paddlepaddle-gpu`, they mean a GPU even while the current device is the CPU.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle.base import core

from paddle_nvgpu import _places
from paddle_nvgpu._backend import DEVICE
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)

TAKING_A_DEVICE = (
    "synchronize",
    "get_device_properties",
    "get_device_name",
    "get_device_capability",
    "get_rng_state",
    "memory_allocated",
    "memory_reserved",
    "max_memory_allocated",
    "max_memory_reserved",
    "reset_max_memory_allocated",
    "reset_max_memory_reserved",
)
NORMAL_PRIORITY = 2

_open_ranges: list[Any] = []


def _in_both(name: str) -> tuple[str, str]:
    return f"paddle.device.cuda.{name}", f"paddle.cuda.{name}"


@fix.defines(*_in_both("Stream"), "paddle.device.cuda.streams.Stream", everywhere=False)
class Stream(paddle.device.Stream):
    def __init__(
        self, device: Any = None, priority: int | None = None, stream_base: Any = None
    ) -> None:
        super().__init__(_places.place_of(device), priority or NORMAL_PRIORITY, stream_base)


@fix.defines(*_in_both("Event"), "paddle.device.cuda.streams.Event", everywhere=False)
class Event(paddle.device.Event):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        with paddle.base.framework._dygraph_place_guard(_places.place_of()):
            super().__init__(*args, **kwargs)


def _on_a_gpu(function: Callable[[Any], Any]) -> Callable[..., Any]:
    def wrapper(device: Any = None) -> Any:
        return function(_places.place_of(device))

    return wrapper


@fix.defines(*_in_both("current_stream"))
def _current_stream(device: Any = None) -> Stream:
    return Stream(stream_base=paddle.device.current_stream(_places.place_of(device)).stream_base)


@fix.defines("paddle._C._get_current_raw_stream", "paddle._C._cuda_getCurrentRawStream")
def _current_raw_stream(device_index: int = -1) -> int:
    return int(_current_stream(None if device_index < 0 else device_index).cuda_stream)


@fix.defines("paddle.device.cuda._set_current_stream")
def _set_current_stream(stream: Any) -> Stream:
    if not isinstance(stream, paddle.device.Stream):
        raise TypeError(f"expected a paddle.device.cuda.Stream, not {type(stream).__name__}")
    return Stream(stream_base=paddle.device.set_stream(stream).stream_base)


@fix.defines("paddle.base.core.default_cuda_generator")
def _generator(device: Any = None) -> Any:
    return core.default_custom_device_generator(_places.place_of(device))


@fix.defines(*_in_both("set_rng_state"))
def _set_rng_state(new_state: Any, device: Any = None) -> None:
    _generator(device).set_state(new_state)


@fix.defines(*_in_both("manual_seed"), everywhere=False)
def _manual_seed(seed: int) -> None:
    _generator().manual_seed(int(seed))


@fix.defines("paddle.cuda.set_device")
def _set_device(device: Any) -> None:
    paddle.set_device(_places.place_of(device))


@fix.defines("paddle.get_cuda_rng_state")
def _all_rng_states() -> Any:
    return paddle.get_rng_state(DEVICE)


@fix.defines("paddle.set_cuda_rng_state")
def _set_all_rng_states(state_list: list[Any]) -> None:
    paddle.set_rng_state(state_list, DEVICE)


@fix.defines("paddle.base.core.nvprof_nvtx_push")
def _push_range(msg: str) -> None:
    """NVTX ranges become events in Paddle's profiler."""
    _open_ranges.append(paddle.profiler.RecordEvent(msg))
    _open_ranges[-1].begin()


@fix.defines("paddle.base.core.nvprof_nvtx_pop")
def _pop_range() -> None:
    if _open_ranges:
        _open_ranges.pop().end()


@fix.defines("paddle.base.libpaddle._ipc_collect")
def _collect_shared_memory() -> None:
    """Shared memory is freed as soon as its last user has let go."""


for _name in TAKING_A_DEVICE:
    fix.defines(*_in_both(_name))(_on_a_gpu(getattr(paddle.device, _name)))
fix.defines(*_in_both("empty_cache"))(paddle.device.empty_cache)
fix.defines("paddle.device.cuda.stream_guard")(paddle.device.stream_guard)
fix.defines("paddle.cuda.current_device", everywhere=False)(_places.index_of)
fix.defines("paddle.base.core._cuda_synchronize")(paddle.device.synchronize)
