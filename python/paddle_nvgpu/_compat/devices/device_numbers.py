"""Refuses by name a device that does not exist, of which Paddle says only "use wrong place"."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle.base import core

from paddle_nvgpu import _places
from paddle_nvgpu._backend import DEVICE
from paddle_nvgpu._patching import around


def _place(original: Callable[..., None], place: Any, *args: Any) -> None:
    if len(args) == 2 and args[0] == DEVICE and isinstance(args[1], int):
        _places.index_of(args[1])
    original(place, *args)


def apply() -> None:
    around(core.CustomPlace, "__init__")(_place)
