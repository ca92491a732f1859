"""Speeds up `copy_from_cpu`, and makes `copy_to_cpu` download into an array in pinned memory."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._backend import native
from paddle_nvgpu._fix import Fix, Kind
from paddle_nvgpu.compiler.settings import runners

fix = Fix(__name__, Kind.SPEED)

Original = Callable[..., Any]

# For each handle of a compiled predictor, a direct way to its tensor.
_ports: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()


@fix.around(
    "paddle.inference.Predictor.get_input_handle", "paddle.inference.Predictor.get_output_handle"
)
def _handle(original: Original, predictor: Any, name: str) -> Any:
    handle = original(predictor, name)
    if runner := runners.get(predictor):
        _ports[handle] = runner.port(name)
    return handle


@fix.around("paddle.inference.Tensor.copy_from_cpu")
def _copy_in(original: Original, handle: Any, data: Any) -> None:
    if not ((port := _ports.get(handle)) and port.upload(data)):
        original(handle, data)


@fix.around("paddle.inference.Tensor.copy_to_cpu")
def _copy_out(original: Original, handle: Any) -> Any:
    pinning, port = native().with_pinned_arrays, _ports.get(handle)
    array = pinning(port.download) if port else None
    return pinning(original, handle) if array is None else array


@fix.probe
def _is_needed() -> bool:
    return not any("pinned" in name for name in dir(paddle.inference.Tensor))
