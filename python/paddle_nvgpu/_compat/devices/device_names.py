"""Makes `Tensor.device`, `paddle.device(...)` and `Tensor.cuda(0)` know our device."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _places
from paddle_nvgpu._backend import DEVICE
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)

Original = Callable[..., Any]

# Paddle's number for the kind of place that `memcpy_h2d` copies to.
TO_THE_DEVICE = 1


@fix.around("paddle.device.Device.__new__")
def _new_device(original: Original, cls: Any, type: Any = None, index: int | None = None) -> Any:
    if _places.is_ours(type):
        type, index = DEVICE, type.custom_device_id()
    return original(cls, type, index)


@fix.around("paddle.device.Device._to_place")
def _device_to_place(original: Original, device: Any) -> Any:
    return _places.place_of(device.index) if device.type == DEVICE else original(device)


@fix.around("paddle.device.get_default_device")
def _default_device(original: Original) -> Any:
    current = paddle.framework._current_expected_place_()
    return paddle.device(current) if _places.is_ours(current) else original()


@fix.around("paddle.device.get_device_module")
def _device_module(original: Original, device: Any = None) -> Any:
    name = paddle.device._device_to_paddle(device)
    ours = isinstance(name, str) and name.partition(":")[0] == DEVICE
    return paddle.device.custom_device if ours else original(device)


@fix.around("paddle.Tensor.cuda")
def _cuda(_: Original, tensor: Any, device_id: Any = None, blocking: bool = True) -> Any:
    place = _places.place_of(device_id)
    if tensor.place._equals(place):
        return tensor
    moved = tensor._copy_to(place, blocking)
    moved.stop_gradient, moved.persistable = tensor.stop_gradient, tensor.persistable
    return moved


@fix.around("paddle.pir.Value.cuda")
def _cuda_in_a_graph(_: Original, value: Any, device_id: Any = None, blocking: bool = True) -> Any:
    """Paddle's asks for a CUDA place, which ends the process. The copy has no gradient."""
    for name, is_given in (("device_id", device_id is not None), ("blocking", not blocking)):
        if is_given:
            warnings.warn(f"{name} is not supported in a static graph", stacklevel=1)
    return paddle._C_ops.memcpy_h2d(value, TO_THE_DEVICE) if value.stop_gradient else value


@fix.rebuilds("paddle.device.Device._SUPPORTED_TYPES")
def _with_ours(types: set[str]) -> set[str]:
    return types | {DEVICE}


@fix.probe
def _is_needed() -> bool:
    return raises(lambda: paddle.ones([1]).device, "get_device_type")
