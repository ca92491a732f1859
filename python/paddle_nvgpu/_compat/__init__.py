"""Run-time fixes to Paddle's Python, applied once it has loaded our device.

Each module in these folders declares one fix, as `_fix.py` shows. None affects CPU tensors.
"""

from __future__ import annotations

import functools
import os

from paddle_nvgpu import _backend
from paddle_nvgpu._fixing import ON, Fixes

SWITCH = "NVGPU_COMPAT"
SINGLE_SWITCHES = "NVGPU_COMPAT_OFF"


@functools.cache
def fixes() -> Fixes:
    return Fixes(__name__)


def apply() -> None:
    if os.environ.get(SWITCH) != "0":
        names = os.environ.get(SINGLE_SWITCHES, "").replace(",", " ").split()
        fixes().apply(fixes().checked(names, SINGLE_SWITCHES))
        if fixes().state("nan_checks") == ON:
            return
    _backend.native().route_nan_checks()  # since nothing will say when they are asked for
