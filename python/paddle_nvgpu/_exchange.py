"""Sharing tensors with other libraries, by DLPack and the CUDA array interface.

Memory stays valid for as long as either side holds it. Each side's kernels run after those that
the other had queued when the memory changed hands, and again when it is given back.
"""

from __future__ import annotations

import ctypes
import math
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
import paddle
from paddle.base import core

from paddle_nvgpu import _places
from paddle_nvgpu._backend import native

CPU, CUDA, CUDA_MANAGED = 1, 2, 13  # DLPack's device types
NO_STREAM, LEGACY_DEFAULT_STREAM = -1, 1
DLPACK_VERSION = (1, 1)
# DLPack's type code and size in bits.
DLPACK_TYPES = {
    "bool": (6, 8),
    **{f"int{bits}": (0, bits) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (1, bits) for bits in (8, 16, 32, 64)},
    **{f"float{bits}": (2, bits) for bits in (16, 32, 64)},
    "bfloat16": (4, 16),
    "complex64": (5, 64),
    "complex128": (5, 128),
    "float8_e4m3fn": (10, 8),
    "float8_e5m2": (12, 8),
}

# By a tensor's id, the memory that its array interface last described.
_loans: dict[int, object] = {}


def dtype_name(dtype: Any) -> str:
    return str(dtype).removeprefix("paddle.")


def _capsule(tensor: Any, versioned: bool = False, is_copy: bool = False) -> object:
    if tensor.size and not tensor._is_initialized():
        raise BufferError("the tensor has no data to share")
    code, _ = DLPACK_TYPES[dtype_name(tensor.dtype)]
    return native().lend(tensor.get_tensor(), code, versioned, is_copy)


def _refusal(tensor: Any) -> str | None:
    if not tensor.is_dense():
        return "only a dense tensor can be shared"
    if not tensor.stop_gradient:
        return "a tensor that needs a gradient cannot be shared; share tensor.detach()"
    return None


def to_capsule(tensor: Any) -> object:
    """For a consumer whose stream is unknown."""
    native().order_all_streams(_places.index_of(tensor.place))
    return _capsule(tensor)


def dlpack(
    tensor: Any,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> object:
    if refusal := _refusal(tensor):
        raise BufferError(refusal)
    if stream is not None and not isinstance(stream, int):
        raise TypeError(f"stream must be an integer or None, not {stream!r}")
    if stream is not None and stream <= 0 and stream != NO_STREAM:
        raise ValueError(f"{stream} is no stream in DLPack, where the default stream is 1")
    here = (CUDA, _places.index_of(tensor.place))
    kind, device = dl_device or here
    moves = (kind, device) != here
    if kind not in (CPU, CUDA) or (moves and copy is False):
        raise BufferError(f"a tensor on {tensor.place} cannot be shared with device {dl_device}")
    versioned = max_version is not None and max_version[0] >= DLPACK_VERSION[0]
    if kind == CPU:
        return _capsule(tensor.cpu(), versioned, is_copy=True)
    if moves or copy:
        tensor = tensor.cuda(device) if moves else tensor.clone()
    if stream != NO_STREAM:
        consumer = stream or LEGACY_DEFAULT_STREAM
        native().order_streams(device, _places.stream_handle(device), consumer)
    return _capsule(tensor, versioned, is_copy=moves or bool(copy))


def array_interface(tensor: Any) -> dict[str, Any]:
    if refusal := _refusal(tensor):
        raise (RuntimeError if tensor.is_dense() else AttributeError)(refusal)
    dtype = dtype_name(tensor.dtype)
    if dtype.startswith(("bfloat", "float8")):
        raise AttributeError(f"__cuda_array_interface__ has no type for {dtype}; use DLPack")
    address = tensor.data_ptr() if tensor.size else 0
    # A consumer holds only the Python object, so a loan ends with that, or with the next loan.
    # Nothing tells a consumer from a mere `hasattr`, so earlier ones would be kept for ever.
    loan = _capsule(tensor)
    if id(tensor) not in _loans:
        weakref.finalize(tensor, _loans.pop, id(tensor)).atexit = False
    _loans[id(tensor)] = loan
    # PyTorch would ignore a stream that was named here.
    native().order_all_streams(_places.index_of(tensor.place))
    strides = tuple(stride * tensor.element_size() for stride in tensor.strides)
    return {
        "version": 3,
        "typestr": np.dtype(dtype).str,
        "shape": tuple(tensor.shape),
        "strides": None if tensor.is_contiguous() else strides,
        "data": (address, False),
        "stream": None,
    }


def borrow(
    owner: object,
    device: int,
    address: int,
    dtype: str,
    shape: Sequence[int],
    strides: Sequence[int] | None,
    read_only: bool,
    copy: bool | None,
) -> Any:
    """Strides are in elements. What Paddle cannot express as a view is copied."""
    item_size = DLPACK_TYPES[dtype][1] // 8
    if address % item_size:
        raise BufferError(f"the address {address:#x} is not aligned for {dtype}")
    empty = 0 in shape
    dense_strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    steps = [
        strides[axis] if strides and size > 1 and not empty else dense_strides[axis]
        for axis, size in enumerate(shape)
    ]
    backwards = [axis for axis, step in enumerate(steps) if step < 0]
    if copy is False and (backwards or read_only):
        raise BufferError("a read-only or reversed array cannot become a tensor without a copy")

    reaches = [step * (size - 1) * item_size for size, step in zip(shape, steps, strict=True)]
    first = address + sum(reaches[axis] for axis in backwards)
    span = 0 if empty else item_size + sum(map(abs, reaches))
    dense = core.DenseTensor()
    native().borrow(dense, owner, device, first, span, dtype, shape, list(map(abs, steps)))
    tensor = paddle.Tensor(dense, place=dense._place())
    if backwards:
        return tensor.flip(backwards)
    return tensor.clone() if copy or read_only else tensor


def _signed(stride: int, item_size: int) -> int:
    """CuPy divides a negative stride in bytes by the item size as if it were unsigned."""
    return ctypes.c_int64(stride * item_size).value // item_size


def from_capsule(capsule: object, copy: bool | None, ordered: bool = False) -> Any:
    """None, and the capsule is left as it was, unless it holds a GPU's memory."""
    found = native().take(capsule)
    if found is None:
        return None
    code, bits, lanes = found.pop("type")
    names = [name for name, known in DLPACK_TYPES.items() if known == (code, bits)]
    if not names or lanes != 1:
        raise BufferError(f"Paddle has no dtype for DLPack type {code} of {lanes} x {bits} bits")
    if found["strides"]:
        found["strides"] = [_signed(stride, bits // 8) for stride in found["strides"]]
    if not ordered:
        native().order_all_streams(found["device"])
    return borrow(dtype=names[0], copy=copy, **found)


def from_producer(producer: Any, device: int, copy: bool | None) -> Any:
    stream = _places.stream_handle(device)
    try:
        capsule = producer.__dlpack__(stream=stream, max_version=DLPACK_VERSION)
    except TypeError:  # it is older than DLPack 1
        capsule = producer.__dlpack__(stream=stream)
    return from_capsule(capsule, copy, ordered=True)


def from_array_interface(array: Any, interface: dict[str, Any]) -> Any:
    dtype, strides = np.dtype(interface["typestr"]), interface.get("strides")
    if dtype.name not in DLPACK_TYPES or not dtype.isnative:
        raise TypeError(f"Paddle has no dtype for '{interface['typestr']}'")
    if interface.get("mask") is not None:
        raise BufferError("a masked array cannot become a tensor")
    if strides and any(stride % dtype.itemsize for stride in strides):
        raise BufferError(f"the strides {strides} are not whole {dtype.name} elements")
    steps = strides and [stride // dtype.itemsize for stride in strides]
    (address, read_only), shape = interface["data"], interface["shape"]
    device = _places.index_of() if 0 in shape else native().device_holding(address)
    # PyTorch names no stream, even when it has work queued.
    native().order_all_streams(device)
    return borrow(array, device, address, dtype.name, shape, steps, read_only, copy=None)
