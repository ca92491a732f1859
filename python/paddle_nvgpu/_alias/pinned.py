"""Paddle has no pinned place for a plugin, so pinned tensors are ordinary CPU tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle.base import core

from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)


# The others that take `pin_memory` pass it on to these.
CREATORS = {
    "creation": ("tensor", "full", "full_like", "empty", "empty_like", "eye", "arange"),
    "random": ("rand", "randn", "randperm"),
}


@fix.defines("paddle.CUDAPinnedPlace")
class CUDAPinnedPlace:
    """Makes the CPU's place."""

    def __new__(cls) -> Any:
        return core.CPUPlace()


@fix.around(
    *(f"paddle.tensor.{module}.{name}" for module, names in CREATORS.items() for name in names),
    "paddle.audio.functional.window._apply_window_postprocess",
)
def _create(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    pinned = kwargs.pop("pin_memory", False) and paddle.in_dynamic_mode()
    tensor = original(*args, **kwargs)
    return tensor.cpu() if pinned else tensor


@fix.defines("paddle.Tensor.pin_memory")
def _pin_memory(tensor: Any, blocking: bool = True) -> Any:
    return tensor.cpu()
