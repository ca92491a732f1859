"""Gives pinned tensors pinned memory, from which an upload need not block.

Paddle has no pinned place for a plugin, so their place is the CPU.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle.base import core

from paddle_nvgpu import _places
from paddle_nvgpu._backend import native
from paddle_nvgpu._compat.devices.non_blocking_copy import is_non_blocking
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)

# A place of the CPU that is known by its identity.
PINNED = core.CPUPlace()
# The others that take `pin_memory` pass it on to these.
CREATORS = {
    "creation": ("tensor", "full", "full_like", "empty", "empty_like", "eye", "arange"),
    "random": ("rand", "randn", "randperm"),
}


@fix.defines("paddle.CUDAPinnedPlace")
class CUDAPinnedPlace:
    """Makes the CPU's place."""

    def __new__(cls) -> Any:
        return PINNED


@fix.around(
    *(f"paddle.tensor.{module}.{name}" for module, names in CREATORS.items() for name in names),
    "paddle.audio.functional.window._apply_window_postprocess",
)
def _create(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    pinned = kwargs.pop("pin_memory", False) and paddle.in_dynamic_mode()
    tensor = original(*args, **kwargs)
    return _pin_memory(tensor) if pinned else tensor


@fix.around("paddle.to_tensor")
def _to_tensor(
    original: Callable[..., Any],
    data: Any,
    dtype: Any = None,
    place: Any = None,
    *args: Any,
    **kwargs: Any,
) -> Any:
    tensor = original(data, dtype, place, *args, **kwargs)
    if place is PINNED and paddle.in_dynamic_mode():
        native().pin(tensor)
    return tensor


@fix.defines("paddle.Tensor.pin_memory")
def _pin_memory(tensor: Any, blocking: bool = True) -> Any:
    if native().is_pinned(tensor):
        return tensor
    copy = tensor.clone() if tensor.place.is_cpu_place() else tensor.cpu()
    if copy.is_dense():
        native().pin(copy := copy.contiguous())
    return copy


@fix.defines("paddle.Tensor.is_pinned")
def _is_pinned(tensor: Any) -> bool:
    return bool(native().is_pinned(tensor))


@fix.around("paddle.Tensor._copy_to")
def _copy_to(original: Callable[..., Any], tensor: Any, place: Any, blocking: bool) -> Any:
    if not blocking and native().is_pinned(tensor) and _places.is_ours(place):
        target = paddle._C_ops.empty(tensor.shape, tensor.dtype, place)
        if native().upload_pinned(target, tensor):
            return target
    copy = original(tensor, place, blocking)
    if place is PINNED:
        native().pin(copy)
    return copy


@fix.around("paddle.Tensor.copy_")
def _copy(original: Callable[..., Any], target: Any, *args: Any, **kwargs: Any) -> Any:
    if is_non_blocking(args, kwargs) and native().upload_pinned(target, args[0]):
        return target
    return original(target, *args, **kwargs)


@fix.defines("paddle.base.core.eager.to_uva_tensor")
def _to_uva_tensor(array: Any, device_id: int = 0) -> Any:
    """Kernels read it in the host's memory, across the bus."""
    tensor = paddle.to_tensor(array, place=core.CPUPlace())
    native().map_for(tensor, device_id)
    return tensor
