"""Lets another thread launch the main thread's kernels, while that goes on to its next op.

Other libraries cannot wait for that thread, so it stops once one may see a stream or an address.
"""

from __future__ import annotations

import atexit
import os
import threading
from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _backend, _places
from paddle_nvgpu._backend import native
from paddle_nvgpu._fix import Fix, Kind

# With fewer, the thread would take its time from the program.
LEAST_PROCESSORS = 4

fix = Fix(__name__, Kind.SPEED, after=["channels_last", "triton_streams"])


@fix.around("paddle.Tensor.data_ptr")
def _data_ptr(original: Callable[[Any], int], x: Any) -> int:
    if _places.is_ours(x.place):
        native().end_launch_queue()
    return original(x)


@fix.around("paddle.base.core.DenseTensor._ptr")
def _ptr(original: Callable[[Any], int], dense: Any) -> int:
    native().end_launch_queue()
    return original(dense)


@fix.rebuilds("paddle.base.core.CustomDeviceStream.raw_stream", everywhere=False)
def _raw_stream(original: property) -> property:
    def raw_stream(stream: Any) -> Any:
        native().end_launch_queue()
        return original.__get__(stream)

    return property(raw_stream)


@fix.setup()
def _begin() -> None:
    atexit.register(native().end_launch_queue)
    gains = _backend.loaded_backend() == "cuda" and len(os.sched_getaffinity(0)) >= LEAST_PROCESSORS
    is_main = threading.current_thread() is threading.main_thread()
    if is_main and native().environment_flag("NVGPU_LAUNCH_THREAD", gains):
        native().begin_launch_queue()


@fix.probe
def _is_needed() -> bool:
    x = paddle.ones([1])
    for _ in range(1000):
        x = x + x
    return not native().queued_launches()
