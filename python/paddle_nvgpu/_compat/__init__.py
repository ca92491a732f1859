"""Run-time fixes to Paddle's Python, applied once it has loaded our device.

Each module in these folders declares one fix, as `_fix.py` shows. None affects CPU tensors.
"""

from __future__ import annotations

import functools
import os

from paddle_nvgpu._fixing import Fixes

SWITCH = "NVGPU_COMPAT"
SINGLE_SWITCHES = "NVGPU_COMPAT_OFF"


@functools.cache
def fixes() -> Fixes:
    return Fixes(__name__)


def _switched_off() -> list[str]:
    names = os.environ.get(SINGLE_SWITCHES, "").replace(",", " ").split()
    if unknown := [name for name in names if name not in fixes().names()]:
        raise ValueError(
            f"{SINGLE_SWITCHES}: there is no fix named {unknown[0]!r}. "
            f"The fixes are {', '.join(sorted(fixes().names()))}"
        )
    return names


def apply() -> None:
    if os.environ.get(SWITCH) != "0":
        fixes().apply(_switched_off())
