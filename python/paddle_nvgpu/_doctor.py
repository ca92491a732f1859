"""`paddle-nvgpu doctor`: what is installed, whether it works, and what to do if not."""

from __future__ import annotations

import argparse
import ctypes
import importlib.metadata
import os
import platform
import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paddle_nvgpu import _alias, _backend, _compat
from paddle_nvgpu._fixing import FAILED, ON

# From the loader's reason for declining to the remedy.
REMEDIES = {
    "CUDA 12 edition": "Install the wheel whose version ends in +cu12, or build with "
    "NVGPU_CUDA=12.",
    "no NVIDIA driver": "Install NVIDIA's driver, version 580 or later. In a container, add "
    "--gpus all. To try the plugin without a GPU, set NVGPU_EMULATE=1.",
    "driver supports CUDA": "Update NVIDIA's driver to version 580 or later.",
    "driver did not start": "Check that nvidia-smi works; a driver update needs a restart.",
    "sees no GPU": "Check nvidia-smi, and that CUDA_VISIBLE_DEVICES does not hide the GPU.",
    "this GPU is": "Use a V100, or a GPU of the Turing generation or later.",
    "no code for": "Reinstall paddle-nvgpu from source on this machine.",
    "it was built for": "Install the Paddle that it was built for, or rebuild paddle-nvgpu.",
    "NVGPU_EMULATE": "Set NVGPU_EMULATE to 0 or 1, or unset it.",
    "fixes to Paddle cannot": "Put paddle_nvgpu and all its modules where Python can import them.",
    "CUSTOM_DEVICE_ROOT": "Unset CUSTOM_DEVICE_ROOT, and keep Paddle and paddle-nvgpu in one "
    "environment.",
}
REINSTALL = "Reinstall paddle-nvgpu. In a checkout, run: make build"
SUBJECT_WIDTH, LINE_WIDTH = 18, 100
TURING, LEAST_FOR_FUSED_ATTENTION = 75, 80
FIRST_CUDNN_WITHOUT_VOLTA = [9, 11]
# Distributions that install the same files, which pip allows without a word.
RIVALS = (
    ("paddlepaddle", "paddlepaddle-gpu"),
    ("nvidia-cudnn-cu13", "nvidia-cudnn-cu12"),
    ("nvidia-nccl-cu13", "nvidia-nccl-cu12"),
)


@dataclass(frozen=True)
class Finding:
    subject: str
    state: str
    remedy: str = ""


def installed_version(distribution: str) -> str | None:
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


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def _library(name: str, requirement: str) -> Finding:
    version, install = installed_version(name), f"Run: pip install '{requirement}'"
    if not version:
        return Finding(name, "not installed", install)
    least = re.search(r">=([\d.]+)", requirement)
    if least and _release(version) < _release(least[1]):
        return Finding(name, f"{version}, which is too old", install)
    return Finding(name, version)


def _packages() -> Iterator[Finding]:
    for requirement in importlib.metadata.requires("paddle-nvgpu") or []:
        if name := re.fullmatch(r"(nvidia-[\w-]+)[^;]*", requirement):
            yield _library(name[1], requirement)
    for one, other in RIVALS:
        if installed_version(one) and installed_version(other):
            remedy = "Uninstall both, and install only one again. Use two environments if need be."
            yield Finding("conflict", f"{one} and {other} overwrite each other's files", remedy)


def _attempt(subject: str, op: Callable[[], Any], expected: float, library: str = "") -> Finding:
    """Every element of the result of `op` should be `expected`."""
    remedy = "Check with nvidia-smi that the GPU has free memory, then reinstall from source."
    if library:
        remedy = f"Reinstall {_backend.wheel_of(library)}."
    try:
        is_right = (abs(op().numpy() - expected) < 1e-3 * expected).all()
    except Exception as error:
        return Finding(subject, " ".join(str(error).split()), remedy)
    return Finding(subject, "ok") if is_right else Finding(subject, "wrong result", remedy)


def _kernels(paddle: Any) -> Iterator[Finding]:
    """One of our own, and one of each library, since those are opened only at first use."""
    paddle.set_flags({"FLAGS_enable_api_kernel_fallback": False})
    paddle.set_device(_backend.DEVICE)
    ones, eye, linalg, conv2d = paddle.ones, paddle.eye, paddle.linalg, paddle.nn.functional.conv2d
    n = 64  # small matrices would not reach the libraries
    image, weights = [2, n, 8, 8], [n, n, 3, 3]
    yield _attempt("kernel", lambda: ones([n]) + ones([n]), 2)
    yield _attempt("matrix product", lambda: ones([n, n]) @ ones([n, n]), n, "cublas")
    yield _attempt("convolution", lambda: conv2d(ones(image), ones(weights)), 9 * n, "cudnn")
    yield _attempt("Cholesky", lambda: linalg.cholesky(9 * eye(n)).sum(0), 3, "cusolver")
    yield _attempt("FFT", lambda: paddle.fft.fft(eye(n)).abs(), 1, "cufft")
    yield _attention(paddle)


def _attention(paddle: Any) -> Finding:
    """cuDNN compiles it with NVRTC. If that fails, a path that is several times slower runs."""
    native, x = _backend.native(), paddle.ones([1, 256, 2, 64], "float16")
    before = native.cudnn_attention_runs()
    attend = paddle.nn.functional.scaled_dot_product_attention
    finding = _attempt("attention", lambda: attend(x, x, x), 1, "cudnn")
    is_fused = _compat.fixes().state("attention") == ON and not native.emulated
    is_able = native.devices()[0]["capability"] >= LEAST_FOR_FUSED_ATTENTION
    if is_fused and is_able and not finding.remedy and native.cudnn_attention_runs() == before:
        remedy = f"Reinstall {_backend.wheel_of('cuda-nvrtc')} and {_backend.wheel_of('cudnn')}."
        return Finding("attention", "right, but slow: cuDNN's fused kernel did not run", remedy)
    return finding


def _listed(state: str, names: list[str]) -> str:
    return f"\n{'':<{SUBJECT_WIDTH}} ".join(
        textwrap.wrap(f"{state}: {', '.join(names)}", LINE_WIDTH - SUBJECT_WIDTH - 1)
    )


def _fixes() -> Iterator[Finding]:
    states = {name: _compat.fixes().state(name) for name in sorted(_compat.fixes().names())}
    states |= {f"alias.{name}": state for name, state in _alias.fixes().states.items()}
    for state in dict.fromkeys(states.values()):
        names = [name for name in states if states[name] == state]
        if state.startswith(FAILED):
            yield Finding(
                "fixes", f"{', '.join(names)} {state}", "Reinstall Paddle and paddle-nvgpu."
            )
        else:
            yield Finding("fixes", _listed(state, names))


def _tricks() -> Iterator[Finding]:
    tricks = sorted(_backend.native().tricks())
    yield Finding("self-checks", _listed("passed", [name for name, _, works in tricks if works]))
    for name, purpose, works in tricks:
        if not works:
            yield Finding(
                "self-checks", f"{name} FAILED: it {purpose}", "Install Paddle's own wheel."
            )


def _cudnn_for_volta() -> Iterator[Finding]:
    wheel = _backend.wheel_of("cudnn")
    version = installed_version(wheel) or "0"
    is_volta = any(gpu["capability"] < TURING for gpu in _backend.native().devices())
    if is_volta and _release(version) >= FIRST_CUDNN_WITHOUT_VOLTA:
        state = f"{version}, which has no kernels for a V100"
        yield Finding(wheel, state, f"Run: pip install '{wheel}<9.11'")


def _device(paddle: Any) -> Iterator[Finding]:
    if not _backend.loaded_backend():
        reason = _backend.absence_reason()
        remedies = (remedy for cause, remedy in REMEDIES.items() if cause in reason)
        yield Finding("device", f"absent: {reason}", next(remedies, REINSTALL))
        return
    for number, gpu in enumerate(_backend.native().devices()):
        memory = gpu["memory"] / 2**30
        place = f"{_backend.DEVICE}:{number}"
        yield Finding(place, f"{gpu['name']}, sm_{gpu['capability']}, {memory:.0f} GiB")
    yield from _cudnn_for_volta()
    yield from _fixes()
    yield from _tricks()
    yield from _kernels(paddle)


def examine() -> Iterator[Finding]:
    yield Finding("paddle-nvgpu", installed_version("paddle-nvgpu") or "not installed by pip")
    yield Finding("Python", platform.python_version())
    yield Finding("driver", _driver())
    if installed_version("paddle-nvgpu"):
        yield from _packages()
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
        print(f"{finding.subject:<{SUBJECT_WIDTH}} {finding.state}", flush=True)
        if finding.remedy:
            print(f"{'':<{SUBJECT_WIDTH}} -> {finding.remedy}")
            healthy = False
    return 0 if healthy else 1


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    summary = "check the driver, the libraries and the fixes, and run kernels; exit 1 if any fails"
    parser = subparsers.add_parser("doctor", help=summary, description=summary)
    parser.set_defaults(run=_run)
