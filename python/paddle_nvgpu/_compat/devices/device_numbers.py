"""Refuses by name a device that does not exist, of which Paddle says only "use wrong place"."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle.base import core

from paddle_nvgpu import _places
from paddle_nvgpu._backend import DEVICE
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.around("paddle.CustomPlace.__init__")
def _place(original: Callable[..., None], place: Any, *args: Any) -> None:
    if len(args) == 2 and args[0] == DEVICE and isinstance(args[1], int):
        _places.index_of(args[1])
    original(place, *args)


@fix.probe
def _is_needed() -> bool:
    return raises(lambda: core.CustomPlace(DEVICE, 99), "use wrong place")
