"""Keeps the device that a program has chosen until it chooses another.

Paddle goes back to its default device in `enable_static`, and whenever the choice was a tensor's
`place`. It ignores the place given to `disable_static` in eager mode. With no plugin, none of this
shows, since the default is the CPU.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle.base import core, framework

from paddle_nvgpu import _places
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

Original = Callable[..., Any]


@fix.around(
    "paddle.base.framework._set_expected_place", "paddle.base.framework._dygraph_place_guard"
)
def _with_a_place_of_its_own_class(original: Original, place: Any) -> Any:
    if type(place) is core.Place and place.is_cpu_place():
        return original(core.CPUPlace())
    if type(place) is core.Place and _places.is_ours(place):
        return original(_places.place_of(place))
    return original(place)


@fix.around("paddle.base.dygraph.base.disable_dygraph")
def _enable_static(original: Original) -> None:
    chosen = framework._current_expected_place_()
    original()
    framework._set_expected_place(chosen)


@fix.around("paddle.base.dygraph.base.enable_dygraph")
def _disable_static(original: Original, place: Any = None) -> None:
    original(place)
    if place is not None:
        framework._set_expected_place(framework._get_paddle_place(place))


@fix.probe
def _is_needed() -> bool:
    with paddle.device.device_guard(paddle.ones([1]).cpu().place):
        return bool(paddle.get_device() != "cpu")
