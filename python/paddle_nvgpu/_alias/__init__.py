"""Makes "gpu" and "cuda" mean our device. Each module here covers one part of Paddle's API."""

from __future__ import annotations

import functools
import os

from paddle_nvgpu import _backend
from paddle_nvgpu._fixing import Fixes

SWITCH = "NVGPU_ALIAS_GPU"


def alias_gpu() -> None:
    """Lets code written for `paddlepaddle-gpu` run: "gpu" and "cuda" now mean the nvgpu device.

    It lasts for the life of the process, and child processes inherit it. Call it before importing
    names from Paddle. Raises RuntimeError, with the reason, if the device is absent.
    """
    _backend.native()
    os.environ[SWITCH] = "1"
    apply()


@functools.cache
def fixes() -> Fixes:
    return Fixes(__name__)


@functools.cache
def apply() -> None:
    fixes().apply()
