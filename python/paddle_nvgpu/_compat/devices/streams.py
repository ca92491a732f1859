"""Times events, compares streams, adopts other libraries', and gives each its own memory."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _backend, _places
from paddle_nvgpu._exchange import LEGACY_DEFAULT_STREAM
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)

Original = Callable[..., Any]


@fix.defines("paddle.base.core.CustomDeviceEvent.elapsed_time")
def _elapsed_time(start: Any, end_event: Any) -> float:
    start.synchronize()
    end_event.synchronize()
    return float(_backend.native().elapsed_milliseconds(start, end_event))


@fix.around("paddle.device.set_stream")
def _set_stream(original: Original, stream: Any) -> Any:
    """Paddle has one current stream for all threads, and `to_tensor` ignores its pool of memory."""
    if not _places.is_ours(stream.device):
        return original(stream)
    native, device = _backend.native(), _places.index_of(stream.device)
    native.use_a_pool_per_stream(device)
    # Paddle's own threads must go on following the main one.
    if threading.current_thread() is not threading.main_thread():
        native.give_thread_its_own_stream(device)
    previous = original(stream)
    native.use_a_pool_per_stream(device)
    return previous


@fix.around("paddle.device.get_stream_from_external")
def _external_stream(_: Original, data_ptr: int, device: Any = None) -> Any:
    stream = paddle.device.Stream(_places.place_of(device))
    _backend.native().adopt_stream(stream.stream_base, data_ptr or LEGACY_DEFAULT_STREAM)
    return stream


@fix.around(
    "paddle.device.current_stream", "paddle.device.synchronize", "paddle.device.device_to_place"
)
def _taking_any_device(original: Original, device: Any = None) -> Any:
    """Paddle refuses a number here, and a tensor's `place`."""
    ours = isinstance(device, int) or _places.is_ours(device)
    return original(_places.place_of(device) if ours else device)


@fix.defines("paddle.device.Stream.__eq__", everywhere=False)
def _is_same(stream: Any, other: Any) -> bool:
    if not isinstance(other, paddle.device.Stream):
        return False
    are_ours = _places.is_ours(stream.device) and _places.is_ours(other.device)
    return bool(stream.cuda_stream == other.cuda_stream) if are_ours else stream is other


@fix.around("paddle.device.Stream.__hash__")
def _hash(original: Original, stream: Any) -> Any:
    """Not of the handle, which changes when a CUDA extension is loaded."""
    return _places.index_of(stream.device) if _places.is_ours(stream.device) else original(stream)


fix.defines("paddle.base.core.CustomDeviceStream.cuda_stream")(
    property(lambda stream: stream.raw_stream)
)
fix.defines("paddle.device.Stream.cuda_stream")(
    property(lambda stream: stream.stream_base.cuda_stream)
)


@fix.probe
def _is_needed() -> bool:
    return not hasattr(paddle.device.current_stream(), "cuda_stream")
