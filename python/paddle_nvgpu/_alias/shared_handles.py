"""Gives a `DenseTensor` the handles by which programs share it with other processes themselves.

As on `paddlepaddle-gpu`, the sender must keep the tensor for as long as another process uses it.
"""

from __future__ import annotations

from typing import Any

import paddle
from paddle.base import core

from paddle_nvgpu import _exchange, _places
from paddle_nvgpu._backend import native
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)


@fix.defines("paddle.base.core.DenseTensor._share_cuda")
def _share(dense: Any) -> tuple[Any, ...]:
    tensor = paddle.Tensor(dense, place=dense._place())
    if not tensor.is_contiguous():
        raise ValueError("only a contiguous tensor can be shared by its handle")
    size, kind = tensor.size * tensor.element_size(), int(dense._dtype())
    device = _places.index_of(tensor.place)
    return (*native().handle_of(dense), size, kind, dense.shape(), dense.lod(), device)


def _open(description: tuple[Any, ...]) -> Any:
    handle, offset, _, kind, shape, lod, device = description
    address, memory = native().open_handle(handle, device)
    dtype = paddle.pir.core.vartype_to_datatype[core.VarDesc.VarType(kind)]
    layout = _exchange.dtype_name(dtype), shape, None
    tensor = _exchange.borrow(memory, device, address + offset, *layout, False, None)
    dense = core.DenseTensor()
    dense._share_data_with(tensor.get_tensor())
    dense.set_lod(lod)
    return dense


fix.defines("paddle.base.core.DenseTensor._new_shared_cuda")(staticmethod(_open))
