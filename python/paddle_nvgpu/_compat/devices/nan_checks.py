"""Prepares the device for FLAGS_check_nan_inf when a program sets it, and no sooner."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle_nvgpu import _backend
from paddle_nvgpu._compat._probing import binary_mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT, after=["gpu_flags"])


@fix.around("paddle.set_flags")
def _set_flags(original: Callable[..., Any], flags: Any) -> Any:
    if isinstance(flags, dict) and flags.get("FLAGS_check_nan_inf"):
        _backend.native().route_nan_checks()
    return original(flags)


@fix.probe
def _is_needed() -> bool:
    return binary_mentions("_ZN3phi19CheckNumericsKernelIfNS_10CPUContextE")
