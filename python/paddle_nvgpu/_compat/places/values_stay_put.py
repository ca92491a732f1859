"""Leaves a tensor where it lies when it is given new values.

`set_value`, and so `set_state_dict`, move it to the current device and away from its views.
`set_program_state` moves it to the CPU, and `paddle.Model.load` in a static graph asks for CUDA.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import paddle
from paddle.base.framework import _current_expected_place_

from paddle_nvgpu import _places
from paddle_nvgpu._backend import native
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT, after=["set_value"])

Original = Callable[..., Any]


def _would_move(tensor: Any, value: Any) -> bool:
    if not isinstance(value, np.ndarray):
        return bool(native().lie_apart(tensor, value))
    has_data = tensor.is_dense() and tensor._is_initialized()
    return bool(has_data and not tensor.place._equals(_current_expected_place_()))


@fix.around("paddle.Tensor.set_value")
def _set_value(original: Original, self: Any, value: Any) -> None:
    if _would_move(self, value):
        source = paddle.Tensor(value, paddle.CPUPlace()) if isinstance(value, np.ndarray) else value
        if (source.shape, source.dtype) == (self.shape, self.dtype):  # or Paddle raises
            self.detach().copy_(source.detach())
            return
    original(self, value)


@fix.around("paddle.Tensor.set_")
def _share(original: Original, x: Any, source: Any = None, *args: Any, **kwargs: Any) -> Any:
    """The one write that must move a tensor, since it is to share the source's memory."""
    if native().lie_apart(x, source) and x.dtype == source.dtype:
        x.get_tensor()._share_data_with(source.get_tensor())
    return original(x, source, *args, **kwargs)


def _storage_on_device(name: str) -> Any:
    variable = paddle.static.global_scope().find_var(name)
    storage = variable and variable.get_tensor()
    return (
        storage
        if storage and storage._is_initialized() and _places.is_ours(storage._place())
        else None
    )


@fix.around("paddle.static.set_program_state")
def _set_program_state(original: Original, program: Any, state_dict: Any) -> None:
    storages = filter(None, map(_storage_on_device, state_dict))
    places = [(storage, _places.place_of(storage._place())) for storage in storages]
    try:
        original(program, state_dict)
    finally:
        for storage, place in places:
            if storage._place().is_cpu_place():
                storage.set(np.array(storage), place)


@fix.around("paddle.hapi.model.StaticGraphAdapter._set_var")
def _load_variable(original: Original, self: Any, var: Any, ndarray: Any) -> None:
    if storage := _storage_on_device(var.name):
        storage.set(ndarray, _places.place_of(storage._place()))
    else:
        original(self, var, ndarray)


@fix.probe
def _is_needed() -> bool:
    x = paddle.ones([1]).cpu()
    x.set_value(np.zeros(1, "float32"))
    return not x.place.is_cpu_place()
