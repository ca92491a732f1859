"""Finds nvcc, and NVIDIA's headers and libraries, in a toolkit or in the wheels from PyPI."""

from __future__ import annotations

import importlib.util
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from paddle_nvgpu import _backend

# By the edition's CUDA release. No wheel has the nvcc of CUDA 12.
ADVICE = {
    12: "Install the toolkit of CUDA 12.8 or 12.9, and name its folder in CUDA_HOME",
    13: "Run: pip install 'paddle-nvgpu[nvcc]'",
}
USUAL_HOME = Path("/usr/local/cuda")
# Paddle's own headers include these.
NEEDED_HEADERS = ("cuda_runtime.h", "crt/host_config.h", "thrust/complex.h", "curand.h")


def _wheel_folders() -> list[Path]:
    spec = importlib.util.find_spec("nvidia")
    roots = (spec and spec.submodule_search_locations) or []
    folders = sorted(folder for root in roots for folder in Path(root).iterdir())
    is_13 = _backend.cuda_release() == 13  # which has one folder for most libraries
    return [
        each for each in folders if each.name in ("cudnn", "nccl") or (each.name == "cu13") == is_13
    ]


def _candidates() -> list[Path]:
    if chosen := os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH"):
        return [Path(chosen)]
    on_path = [Path(nvcc).resolve().parents[1] for nvcc in filter(None, [shutil.which("nvcc")])]
    return [*_wheel_folders(), *on_path, USUAL_HOME]


@dataclass(frozen=True)
class Toolkit:
    home: Path

    def _folders(self, *names: str) -> list[Path]:
        found = (root / name for root in (self.home, *_wheel_folders()) for name in names)
        return list(dict.fromkeys(filter(Path.is_dir, found)))

    def include_folders(self) -> list[Path]:
        return self._folders("include", "include/cccl")

    def library_folders(self) -> list[Path]:
        return self._folders("lib64", "lib")

    def missing_header(self) -> str | None:
        folders = self.include_folders()
        absent = (name for name in NEEDED_HEADERS if not any((f / name).exists() for f in folders))
        return next(absent, None)

    def linkable(self, library: str) -> str:
        """What `-l` takes for it. The wheels have no libraries without a version in their names."""
        if library == "cudart":  # so that it cannot clash with the one that PyTorch loads
            return "cudart_static"
        for folder in self.library_folders():
            for file in sorted(folder.glob(f"lib{library}.so*")):
                return f":{file.name}"
        return library


def find() -> Toolkit:
    """Raises RuntimeError, with what to install."""
    homes, advice = _candidates(), ADVICE[_backend.cuda_release()]
    found = [Toolkit(home) for home in homes if (home / "bin" / "nvcc").is_file()]
    if not found:
        cause = f"CUDA_HOME is {homes[0]}, which has no bin/nvcc. Unset it" if not homes[1:] else ""
        raise RuntimeError(f"A CUDA extension needs nvcc. {cause or 'None was found'}. {advice}")
    for toolkit in found:
        if not toolkit.missing_header():
            return toolkit
    # An nvcc on PATH may be a script that lies outside any toolkit.
    best = max(found, key=lambda toolkit: NEEDED_HEADERS.index(str(toolkit.missing_header())))
    raise RuntimeError(
        f"A CUDA extension needs {best.missing_header()}, which {best.home} lacks. {advice}"
    )
