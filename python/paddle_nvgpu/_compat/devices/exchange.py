"""Shares tensors by DLPack and the CUDA array interface, as only a CUDA build would."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle.utils import dlpack

from paddle_nvgpu import _exchange, _places
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)

Original = Callable[..., Any]


def _is_ours(tensor: Any) -> bool:
    return isinstance(tensor, paddle.base.core.eager.Tensor) and _places.is_ours(tensor.place)


@fix.around("paddle.Tensor.__dlpack__")
def _dlpack(original: Original, tensor: Any, **options: Any) -> Any:
    return (_exchange.dlpack if _is_ours(tensor) else original)(tensor, **options)


@fix.around("paddle.Tensor.__dlpack_device__")
def _dlpack_device(original: Original, tensor: Any) -> Any:
    if not _is_ours(tensor):
        return original(tensor)
    return dlpack.DLDeviceType.kDLCUDA, _places.index_of(tensor.place)


@fix.around("paddle.utils.dlpack.to_dlpack")
def _to_dlpack(original: Original, x: Any) -> Any:
    if isinstance(x, paddle.base.core.DenseTensor) and _places.is_ours(x._place()):
        with paddle.base.dygraph.guard(x._place()):  # such a tensor is a static graph's
            return _exchange.to_capsule(paddle.Tensor(x, place=x._place()))
    return _exchange.to_capsule(x) if _is_ours(x) else original(x)


@fix.around("paddle.utils.dlpack.from_dlpack")
def _from_dlpack(
    original: Original, dlpack: Any, *, device: Any = None, copy: bool | None = None
) -> Any:
    if not paddle.in_dynamic_mode():  # where making a tensor crashes
        with paddle.base.dygraph.guard():
            eager = _from_dlpack(original, dlpack, device=device, copy=copy)
        dense = paddle.base.core.DenseTensor()
        dense._share_data_with(eager.get_tensor())  # which would not outlive `eager`
        return dense
    place = paddle.base.framework._get_paddle_place(device)
    if not hasattr(dlpack, "__dlpack_device__"):
        tensor = _exchange.from_capsule(dlpack, copy)
    elif (source := dlpack.__dlpack_device__())[0] in (_exchange.CUDA, _exchange.CUDA_MANAGED):
        tensor = _exchange.from_producer(dlpack, source[1], copy)
    else:
        tensor = None
    if tensor is None:
        if not _places.is_ours(place):
            return original(dlpack, device=device, copy=copy)
        tensor = original(dlpack)
    if place is None or tensor.place._equals(place):
        return tensor
    if copy is False:
        raise BufferError(f"data on {tensor.place} cannot get to {place} without a copy")
    return tensor._copy_to(place, True)


@fix.around("paddle.tensor.creation.tensor")
def _tensor(
    original: Original,
    data: Any,
    dtype: Any = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Any:
    is_foreign = not isinstance(data, paddle.Tensor) and paddle.in_dynamic_mode()
    interface = getattr(data, "__cuda_array_interface__", None) if is_foreign else None
    if interface is None:
        return original(data, dtype, device, requires_grad, pin_memory=pin_memory)
    tensor = _exchange.from_array_interface(data, interface)._to(device, dtype)
    tensor.stop_gradient = not requires_grad
    return tensor.pin_memory() if pin_memory else tensor


@fix.rebuilds("paddle.Tensor.__cuda_array_interface__")
def _array_interface(original: Any) -> property:
    return property(
        lambda x: _exchange.array_interface(x) if _is_ours(x) else original.fget(x),
        doc=original.__doc__,
    )


@fix.probe
def _is_needed() -> bool:
    return raises(paddle.ones([1]).__dlpack__, "CustomPlace is not supported")
