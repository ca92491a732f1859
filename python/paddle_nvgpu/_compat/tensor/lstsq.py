"""Lets `linalg.lstsq` run, which refuses every device but "cpu" and "gpu".

It asks for the device only to check the driver, and our kernel takes all four of the CPU's. So
Paddle's own code runs, with a `paddle` whose `get_device` answers "cpu".
"""

from __future__ import annotations

from typing import Any

import paddle

from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind
from paddle_nvgpu._patching import copy_of

fix = Fix(__name__, Kind.FEATURE)


class _AsIfOnTheCpu:
    def __getattr__(self, name: str) -> Any:
        return getattr(paddle, name)

    def get_device(self) -> str:
        return "cpu"


@fix.rebuilds("paddle.linalg.lstsq")
def _as_if_on_the_cpu(original: Any) -> Any:
    return copy_of(original, original.__globals__ | {"paddle": _AsIfOnTheCpu()})


@fix.probe
def _is_needed() -> bool:
    return raises(lambda: paddle.linalg.lstsq(paddle.eye(2), paddle.eye(2)), "Only support lstsq")
