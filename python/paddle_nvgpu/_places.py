"""From the many ways in which Paddle's API names a device to one of ours."""

from __future__ import annotations

import numbers
from typing import Any

import paddle
from paddle.base import core

from paddle_nvgpu._backend import DEVICE, native


def is_ours(place: Any) -> bool:
    return (
        isinstance(place, core.Place)
        and place.is_custom_place()
        and place.custom_device_type() == DEVICE
    )


def count() -> int:
    return int(core.get_custom_device_count(DEVICE))


def index_of(device: Any = None) -> int:
    """Takes a number, a name or a place. None is the current device, or the first from the CPU."""
    if device is None:
        current = paddle.framework._current_expected_place_()
        device = current if is_ours(current) else DEVICE
    if isinstance(device, str):
        device = paddle.device._convert_to_place(device)
    if is_ours(device):
        return int(device.custom_device_id())
    if not isinstance(device, numbers.Integral):
        raise ValueError(f"expected an {DEVICE} device, got {device!r}")
    if not 0 <= int(device) < count():
        raise ValueError(f"there is no device {device}; the devices are 0 to {count() - 1}")
    return int(device)


def place_of(device: Any = None) -> paddle.CustomPlace:
    return core.CustomPlace(DEVICE, index_of(device))


def stream_handle(device: Any = None) -> int:
    """The current stream's cudaStream_t."""
    return int(native().current_stream(index_of(device)))
