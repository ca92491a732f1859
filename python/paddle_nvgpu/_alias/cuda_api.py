"""`paddle.device.cuda`, `paddle.cuda` and the CUDA generators, in terms of `paddle.device`.

As on `paddlepaddle-gpu`, they mean a GPU even while the current device is the CPU.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import paddle
from paddle.base import core

from paddle_nvgpu import _places
from paddle_nvgpu._backend import DEVICE
from paddle_nvgpu._patching import around, replace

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


class Stream(paddle.device.Stream):
    def __init__(
        self, device: Any = None, priority: int | None = None, stream_base: Any = None
    ) -> None:
        super().__init__(_places.place_of(device), priority or NORMAL_PRIORITY, stream_base)


class Event(paddle.device.Event):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        with paddle.base.framework._dygraph_place_guard(_places.place_of()):
            super().__init__(*args, **kwargs)


def _on_a_gpu(function: Callable[[Any], Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(device: Any = None) -> Any:
        return function(_places.place_of(device))

    return wrapper


def _current_stream(device: Any = None) -> Stream:
    return Stream(stream_base=paddle.device.current_stream(_places.place_of(device)).stream_base)


def _generator(device: Any = None) -> Any:
    return core.default_custom_device_generator(_places.place_of(device))


def _set_rng_state(new_state: Any, device: Any = None) -> None:
    _generator(device).set_state(new_state)


def _manual_seed(seed: int) -> None:
    _generator().manual_seed(int(seed))


def _set_device(device: Any) -> None:
    paddle.set_device(_places.place_of(device))


def _all_rng_states() -> Any:
    return paddle.get_rng_state(DEVICE)


def _set_all_rng_states(state_list: list[Any]) -> None:
    paddle.set_rng_state(state_list, DEVICE)


def _seed_everything(original: Callable[[int], Any], seed: int) -> Any:
    for device in range(_places.count()):
        _generator(device).manual_seed(int(seed))
    return original(seed)


def _push_range(msg: str) -> None:
    """NVTX ranges become events in Paddle's profiler."""
    _open_ranges.append(paddle.profiler.RecordEvent(msg))
    _open_ranges[-1].begin()


def _pop_range() -> None:
    if _open_ranges:
        _open_ranges.pop().end()


def apply() -> None:
    members = {
        **{name: _on_a_gpu(getattr(paddle.device, name)) for name in TAKING_A_DEVICE},
        "Stream": Stream,
        "Event": Event,
        "current_stream": _current_stream,
        "stream_guard": paddle.device.stream_guard,
        "empty_cache": paddle.device.empty_cache,
        "current_device": _places.index_of,
        "set_device": _set_device,
        "set_rng_state": _set_rng_state,
        "manual_seed": _manual_seed,
    }
    for module in (paddle.device.cuda, paddle.cuda):
        vars(module).update({name: members[name] for name in members.keys() & vars(module)})
    vars(paddle.device.cuda.streams).update(Stream=Stream, Event=Event)
    replace("get_cuda_rng_state", paddle.get_cuda_rng_state, _all_rng_states)
    replace("set_cuda_rng_state", paddle.set_cuda_rng_state, _set_all_rng_states)
    around(paddle, "seed")(_seed_everything)
    core._cuda_synchronize = paddle.device.synchronize
    paddle.base.libpaddle._ipc_collect = lambda: None  # no tensor is shared between processes
    core.default_cuda_generator = _generator
    core.nvprof_nvtx_push, core.nvprof_nvtx_pop = _push_range, _pop_range
