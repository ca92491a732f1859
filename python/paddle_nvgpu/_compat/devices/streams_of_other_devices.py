"""Lets a stream record an event whichever device is current, and wait for another device's stream.

CUDA records an event only on a stream of the device that it was made on. Paddle makes it on the
current device, or on that of the stream that waits.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle.base import framework

from paddle_nvgpu import _places
from paddle_nvgpu._compat._probing import mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT, when=lambda: _places.count() > 1)

Original = Callable[..., Any]


@fix.around("paddle.device.Stream.record_event")
def _record_event(original: Original, self: Any, event: Any = None) -> Any:
    if event is None and _places.is_ours(self.device):
        with framework._dygraph_place_guard(_places.place_of(self.device)):
            event = paddle.device.Event()
    return original(self, event)


@fix.around("paddle.device.Stream.wait_stream")
def _wait_stream(original: Original, self: Any, stream: Any) -> None:
    if _places.is_ours(stream.device) and not stream.device._equals(self.device):
        self.wait_event(stream.record_event())
    else:
        original(self, stream)


@fix.probe
def _is_needed() -> bool:
    return mentions(paddle.device.Stream.record_event, "Event()")
