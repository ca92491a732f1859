"""Makes `CUDAPlace` a place on our device.

An application gets a class of which that place is an exact instance, since Paddle's op tests ask
`type(place) is CUDAPlace`. Paddle's own code must not take it for a CUDA place, and `isinstance`
cannot be overridden for an exact instance. So Paddle gets another class under the same name.
"""

from __future__ import annotations

import sys
from typing import Any

from paddle.base import core

from paddle_nvgpu import _places
from paddle_nvgpu._alias.questions import application_is_asking
from paddle_nvgpu._backend import DEVICE
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)

NAME = "CUDAPlace"
# None of these uses the name in its own code, so a lookup always reaches the module's __getattr__.
MODULES = ("paddle", "paddle.base", "paddle.base.core", "paddle.base.libpaddle", "paddle.framework")


class _OurPlaces(type(core.CustomPlace)):  # type: ignore[misc]
    def __instancecheck__(cls, place: Any) -> bool:
        return _places.is_ours(place)


class CUDAPlace(core.CustomPlace, metaclass=_OurPlaces):
    """A place on the nvgpu device."""

    def __init__(self, device_id: int) -> None:
        super().__init__(DEVICE, _places.index_of(device_id))


@fix.defines(f"paddle.{NAME}")
class _PlaceForPaddle:
    def __new__(cls, device_id: int) -> Any:
        return CUDAPlace(device_id)


def _answer_by_caller(namespace: dict[str, Any]) -> None:
    earlier = namespace.get("__getattr__")

    def attribute(name: str) -> Any:
        if name == NAME:
            return CUDAPlace if application_is_asking() else _PlaceForPaddle
        if earlier:
            return earlier(name)
        raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")

    del namespace[NAME]
    namespace["__getattr__"] = attribute


@fix.setup()
def _tell_callers_apart() -> None:
    for module in MODULES:
        _answer_by_caller(vars(sys.modules[module]))
