"""Paddle has no pinned place for a plugin, so pinned tensors are ordinary CPU tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle.base import core

from paddle_nvgpu._patching import around, replace

# The others that take `pin_memory` pass it on to these.
CREATORS = {
    "creation": ("tensor", "full", "full_like", "empty", "empty_like", "eye", "arange"),
    "random": ("rand", "randn", "randperm"),
}


class CUDAPinnedPlace:
    """Makes the CPU's place."""

    def __new__(cls) -> Any:
        return core.CPUPlace()


def _create(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    pinned = kwargs.pop("pin_memory", False) and paddle.in_dynamic_mode()
    tensor = original(*args, **kwargs)
    return tensor.cpu() if pinned else tensor


def apply() -> None:
    replace("CUDAPinnedPlace", core.CUDAPinnedPlace, CUDAPinnedPlace)
    paddle.Tensor.pin_memory = lambda tensor, blocking=True: tensor.cpu()
    for module, names in CREATORS.items():
        for name in names:
            around(getattr(paddle.tensor, module), name)(_create)
    around(paddle.audio.functional.window, "_apply_window_postprocess")(_create)
