"""Which build of the plugin Paddle loaded, if any."""

from __future__ import annotations

import ctypes
import functools
import importlib
import os
from pathlib import Path
from types import ModuleType

DEVICE = "nvgpu"
LOADER = Path(__file__).resolve().parents[1] / "paddle_custom_device" / "libnvgpu_loader.so"


def _ask_loader(question: str) -> str:
    importlib.import_module("paddle")
    if not LOADER.is_file():
        return ""
    function = getattr(ctypes.CDLL(str(LOADER)), question)
    function.restype = ctypes.c_char_p
    return os.fsdecode(function())


def loaded_backend() -> str:
    """Either "cuda" or "emulator", or "" if the device is absent."""
    return _ask_loader("nvgpu_loaded_backend")


def absence_reason() -> str:
    if reason := _ask_loader("nvgpu_absence_reason"):
        return reason
    if not LOADER.is_file():
        return f"{LOADER} is missing"
    searched = os.environ.get("CUSTOM_DEVICE_ROOT", "")
    return f"Paddle looked for plugins in '{searched}' (CUSTOM_DEVICE_ROOT), not {LOADER.parent}"


@functools.cache
def native() -> ModuleType:
    """The loaded build, as a Python module."""
    if backend := loaded_backend():
        return importlib.import_module(f"paddle_nvgpu._{backend}")
    raise RuntimeError(f"the {DEVICE} device is absent: {absence_reason()}")


def has_gpu() -> bool:
    """Asks the driver, so that a caller can choose the emulator before it imports Paddle."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    started = driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0
    return started and count.value > 0


def cuda_release() -> int:
    """12 or 13, which is the edition."""
    return int(native().cuda_version // 1000)


def wheel_of(library: str) -> str:
    """The distribution that has one of NVIDIA's libraries, such as "cublas"."""
    names_release = cuda_release() == 12 or library in ("cudnn", "nccl")
    return f"nvidia-{library}-cu{cuda_release()}" if names_release else f"nvidia-{library}"
