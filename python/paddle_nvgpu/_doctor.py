"""`paddle-nvgpu doctor`: what is installed, whether it works, and what to do if not."""

from __future__ import annotations

import argparse
import ctypes
import importlib.metadata
import os
import platform
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paddle_nvgpu import _backend

# From the loader's reason for declining to the remedy.
REMEDIES = {
    "no NVIDIA driver": "Install NVIDIA's driver, version 580 or later. In a container, add "
    "--gpus all. To try the plugin without a GPU, set NVGPU_EMULATE=1.",
    "driver supports CUDA": "Update NVIDIA's driver to version 580 or later.",
    "driver did not start": "Check that nvidia-smi works; a driver update needs a restart.",
    "sees no GPU": "Check nvidia-smi, and that CUDA_VISIBLE_DEVICES does not hide the GPU.",
    "CUDA 13 needs": "Use a GPU of the Turing generation or later.",
    "no code for": "Reinstall paddle-nvgpu from source on this machine.",
    "it was built for": "Install the Paddle that it was built for, or rebuild paddle-nvgpu.",
    "NVGPU_EMULATE": "Set NVGPU_EMULATE to 0 or 1, or unset it.",
    "CUSTOM_DEVICE_ROOT": "Unset CUSTOM_DEVICE_ROOT, and keep Paddle and paddle-nvgpu in one "
    "environment.",
}


@dataclass(frozen=True)
class Finding:
    subject: str
    state: str
    remedy: str = ""


def _installed_version(distribution: str) -> str | None:
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return None


def _driver() -> str:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "not found"
    cuda = ctypes.c_int()
    driver.cuDriverGetVersion(ctypes.byref(cuda))
    supports = f"supports CUDA {cuda.value // 1000}.{cuda.value % 1000 // 10}"
    # The library's real file name ends in the driver's version.
    release = re.search(r"libcuda\.so\.(\d+\.[\d.]+)", Path("/proc/self/maps").read_text())
    return f"{release[1]}, {supports}" if release else supports


def _libraries() -> Iterator[Finding]:
    for requirement in importlib.metadata.requires("paddle-nvgpu") or []:
        if name := re.fullmatch(r"(nvidia-[\w-]+)[^;]*", requirement):
            version = _installed_version(name[1])
            remedy = "" if version else f"Run: pip install '{requirement}'"
            yield Finding(name[1], version or "not installed", remedy)


def _attempt(subject: str, check: Callable[[], bool], remedy: str) -> Finding:
    try:
        return Finding(subject, "ok") if check() else Finding(subject, "wrong result", remedy)
    except Exception as error:
        return Finding(subject, " ".join(str(error).split()), remedy)


def _device(paddle: Any) -> Iterator[Finding]:
    if not _backend.loaded_backend():
        reason = _backend.absence_reason()
        remedies = (remedy for cause, remedy in REMEDIES.items() if cause in reason)
        yield Finding("device", f"absent: {reason}", next(remedies, "Reinstall paddle-nvgpu."))
        return
    for number, gpu in enumerate(_backend.native().devices()):
        memory = gpu["memory"] / 2**30
        place = f"{_backend.DEVICE}:{number}"
        yield Finding(place, f"{gpu['name']}, sm_{gpu['capability']}, {memory:.0f} GiB")

    def matrix() -> Any:
        paddle.set_flags({"FLAGS_enable_api_kernel_fallback": False})
        paddle.set_device(_backend.DEVICE)
        return paddle.to_tensor([[1.0, 2.0], [3.0, 4.0]])

    yield _attempt(
        "kernel",
        lambda: (matrix() + matrix()).tolist() == [[2, 4], [6, 8]],
        "Check with nvidia-smi that the GPU has free memory, then reinstall from source.",
    )
    yield _attempt(
        "matrix product",
        lambda: (matrix() @ matrix()).tolist() == [[7, 10], [15, 22]],
        "Reinstall nvidia-cublas, and take other CUDA libraries out of LD_LIBRARY_PATH.",
    )


def examine() -> Iterator[Finding]:
    yield Finding("paddle-nvgpu", _installed_version("paddle-nvgpu") or "not installed by pip")
    yield Finding("Python", platform.python_version())
    yield Finding("driver", _driver())
    if _installed_version("paddle-nvgpu"):
        yield from _libraries()
    try:
        import paddle
    except Exception as error:
        yield Finding("Paddle", f"does not import: {error}", "Reinstall paddle-nvgpu with pip.")
        return
    yield Finding("Paddle", paddle.__version__)
    if os.environ.get("NVGPU_EMULATE") == "1":
        yield Finding("emulator", "on: kernels run on the CPU (NVGPU_EMULATE=1)")
    yield from _device(paddle)


def _run(_: argparse.Namespace) -> int:
    healthy = True
    for finding in examine():
        print(f"{finding.subject:<18} {finding.state}", flush=True)
        if finding.remedy:
            print(f"{'':<18} -> {finding.remedy}")
            healthy = False
    return 0 if healthy else 1


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser("doctor", help="check the installation and run one kernel")
    parser.set_defaults(run=_run)
