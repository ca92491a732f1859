"""Makes `async_save` write the values that the tensors have when it is called.

Paddle takes a copy in its CUDA build only. Its thread would otherwise read them on another stream,
while training goes on changing them.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _places
from paddle_nvgpu._compat._probing import mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


def _on_the_host(value: Any) -> Any:
    if isinstance(value, paddle.Tensor) and _places.is_ours(value.place):
        snapshot = value.detach().cpu()
        snapshot.name = value.name  # which the file records
        return snapshot
    if isinstance(value, dict):
        items = copy.copy(value)
        items.update((key, _on_the_host(item)) for key, item in value.items())
        return items
    if type(value) in (list, tuple):
        return type(value)(map(_on_the_host, value))
    return value


@fix.around("paddle.async_save")
def _async_save(original: Callable[..., None], obj: Any, *args: Any, **kwargs: Any) -> None:
    original(_on_the_host(obj), *args, **kwargs)


@fix.probe
def _is_needed() -> bool:
    return mentions(paddle.async_save, "v.pin_memory() if core.is_compiled_with_cuda() else v")
