"""Keeps a `DataLoader`'s threads in step with the program's stream, and from taking its errors."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _backend, _places
from paddle_nvgpu._compat._probing import mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT, after=["dense_inputs"])

Original = Callable[..., Any]
ITERATORS = "paddle.io.dataloader.dataloader_iter"


def _devices_with_own_stream() -> list[int]:
    return list(filter(_backend.native().has_its_own_stream, range(_places.count())))


@fix.around(f"{ITERATORS}._DataLoaderIterBase.__init__")
def _note_streams(original: Original, self: Any, loader: Any) -> None:
    self._own_streams = [
        paddle.device.current_stream(_places.place_of(each)) for each in _devices_with_own_stream()
    ]
    original(self, loader)


@fix.around(f"{ITERATORS}._DataLoaderIterSingleProcess._thread_loop")
def _fetch_batches(original: Original, self: Any, *args: Any) -> None:
    """It may read tensors that the program's thread is still computing."""
    _backend.native().leave_faults_to_other_threads()
    for stream in self._own_streams:
        paddle.device.set_stream(stream)
    original(self, *args)


@fix.around(f"{ITERATORS}._flatten_batch")
def _hand_over_batch(original: Original, batch: Any) -> Any:
    """Paddle's reader copies the batch once the main thread's stream is done, and no other."""
    fields = original(batch)
    native = _backend.native()
    for device in _devices_with_own_stream():
        native.order_streams(device, _places.stream_handle(device), native.shared_stream(device))
    return fields


@fix.around("paddle.base.core.eager.read_next_tensor_list")
def _receive_batch(original: Original, tensors: Any) -> Any:
    """A batch lies in the main thread's memory, which that thread uses again once it is freed."""
    batch = original(tensors)
    for device in _devices_with_own_stream():
        native, place, uploaded = _backend.native(), _places.place_of(device), batch
        batch = [each.clone() if each.place._equals(place) else each for each in uploaded]
        native.order_streams(device, _places.stream_handle(device), native.shared_stream(device))
    return batch


@fix.probe
def _is_needed() -> bool:
    return mentions(sys.modules[ITERATORS]._DataLoaderIterSingleProcess, "target=self._thread_loop")
