"""Adjusts a `setuptools.Extension` with CUDA in it, before Paddle builds it."""

from __future__ import annotations

import os
import shlex
import sys
from pathlib import Path
from typing import Any

import paddle
from paddle.utils.cpp_extension import _get_cuda_arch_flags

from paddle_nvgpu import _places
from paddle_nvgpu._backend import native
from paddle_nvgpu.extensions import emulated_nvcc, headers, toolkit

ARCHITECTURES = "PADDLE_CUDA_ARCH_LIST"
RUNTIME = "-lcudart"


def is_emulated() -> bool:
    """Naming the cards builds for them on any machine."""
    return bool(native().emulated) and not os.environ.get(ARCHITECTURES)


def uses_cuda(extension: Any) -> bool:
    has_kernels = any(os.fspath(source).endswith(".cu") for source in extension.sources)
    return has_kernels or RUNTIME in extension.extra_link_args


def architecture_flags(flags: list[str]) -> list[str]:
    if os.environ.get(ARCHITECTURES):
        return list(_get_cuda_arch_flags(flags))
    if any(
        flag.lstrip("-").startswith(("arch", "gencode", "gpu-arch", "generate-")) for flag in flags
    ):
        return []
    cards = {paddle.device.get_device_capability(index) for index in range(_places.count())}
    names = sorted(f"{major}{minor}" for major, minor in cards)
    return [f"-gencode=arch=compute_{name},code=[sm_{name},compute_{name}]" for name in names]


def _write_emulated_nvcc(home: Path) -> None:
    script = home / "bin" / "nvcc"
    script.parent.mkdir(exist_ok=True)
    script.write_text(
        f'#!/bin/sh\nexec {shlex.join([sys.executable, "-m", emulated_nvcc.__name__])} "$@"\n'
    )
    script.chmod(0o755)


def prepare(extension: Any, workshop: Path) -> Path:
    """Returns the folder whose bin/nvcc compiles its .cu files."""
    cuda = toolkit.find()
    headers.write_into(workshop)
    extension.include_dirs = [
        str(workshop),
        str(workshop / "backends" / "extension" / "glibc"),
        *extension.include_dirs,
        *map(str, cuda.include_folders()),
    ]
    arguments = [*extension.extra_link_args, *(f"-l{name}" for name in extension.libraries)]
    arguments = [argument for argument in arguments if argument != RUNTIME]
    if is_emulated():
        extension.define_macros.append(("NVGPU_EMULATED_EXTENSION", "1"))
        _write_emulated_nvcc(workshop)
    else:
        arguments += [RUNTIME, "-Wl,--exclude-libs,libcudart_static.a", "-ldl", "-lpthread", "-lrt"]
    extension.libraries = []
    # The extension's own forms of Paddle's inline functions must win over those in Paddle.
    extension.extra_link_args = ["-Wl,-Bsymbolic-functions"] + [
        f"-l{cuda.linkable(argument[2:])}" if argument.startswith("-l") else argument
        for argument in arguments
    ]
    for folders in (extension.library_dirs, extension.runtime_library_dirs):
        folders.extend(map(str, cuda.library_folders()))
    return workshop if is_emulated() else cuda.home
