"""Answers the build's questions about this Python environment and this machine.

``probe.py QUESTION [ARGUMENT]`` prints the answer, or exits with an explanation.
"""

from __future__ import annotations

import ctypes
import functools
import importlib.metadata
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path
from typing import Any

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

# The plugin uses Paddle's C++ ABI, so it fits one release only.
PADDLE_VERSION = "3.3.1"
PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
EDITIONS = {int(release): facts for release, facts in PROJECT["tool"]["nvgpu"]["cuda"].items()}
LEAST_NVCC = (12, 8)
ELSEWHERE = "To build for another machine, set NVGPU_ARCHS."
CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76  # of CUdevice_attribute


def build_requirements(prefix: str = "") -> list[str]:
    return [each for each in PROJECT["build-system"]["requires"] if each.startswith(prefix)]


def obstacle_to(release: int) -> str:
    """Why this machine's GPUs, if it has any, could not run that edition."""
    (version, capabilities), facts = local_capabilities(), EDITIONS[release]
    least = facts["architectures"][0]
    if capabilities and max(capabilities) < least:
        return f"This GPU is sm_{max(capabilities)}, and CUDA {release} needs sm_{least}."
    if capabilities and version < 1000 * release:
        supported = f"The NVIDIA driver supports CUDA {version // 1000}.{version % 1000 // 10}"
        return f"{supported}, and {release}.0 (driver {facts['driver']}) is needed."
    return ""


def cuda_release() -> int:
    """The edition that NVGPU_CUDA names, or else the newest that runs here."""
    if chosen := os.environ.get("NVGPU_CUDA"):
        if chosen not in map(str, EDITIONS):
            sys.exit(f"NVGPU_CUDA is '{chosen}', and must be 12 or 13.")
        return int(chosen)
    if os.environ.get("NVGPU_ARCHS"):
        return max(EDITIONS)
    return max((each for each in EDITIONS if not obstacle_to(each)), default=min(EDITIONS))


def edition() -> Any:
    return EDITIONS[cuda_release()]


def oldest_libraries() -> list[str]:
    """A build with these runs with any."""
    return [each.replace(">=", "==") for each in edition()["libraries"]]


def development_requirements() -> str:
    """All but nvcc, which the system may have."""
    return "\n".join([*build_requirements(), *oldest_libraries()])


def package_dirs(name: str) -> list[Path]:
    spec = importlib.util.find_spec(name)
    return [Path(folder) for folder in (spec and spec.submodule_search_locations) or []]


def package_dir(name: str) -> Path:
    for folder in package_dirs(name):
        return folder
    sys.exit(f"The build needs the Python package {name}, which {sys.executable} does not have.")


def paddle_fact(name: str) -> str | None:
    """Reads Paddle's version module as text, since importing Paddle would load the old plugin."""
    for folder in package_dirs("paddle"):
        module = folder / "version" / "__init__.py"
        if module.is_file():
            found = re.search(rf"^{name}\s*=\s*['\"](.*)['\"]", module.read_text(), re.MULTILINE)
            return found[1] if found else None
    return None


def paddle_distribution() -> str:
    return "paddlepaddle" if paddle_fact("cuda_version") in (None, "False") else "paddlepaddle-gpu"


def paddle_dir() -> Path:
    version, distribution = paddle_fact("full_version"), paddle_distribution()
    if version != PADDLE_VERSION:
        found = f"{distribution} {version}" if version else "none"
        sys.exit(
            f"paddle-nvgpu needs Paddle {PADDLE_VERSION}, but found {found}. "
            f"Run: pip install {distribution}=={PADDLE_VERSION}"
        )
    return package_dir("paddle")


def toolkit_of(nvcc: str | Path) -> Path | None:
    """None unless it fits the edition. `nvcc` may be a link or a wrapper script."""
    try:
        version = subprocess.run([nvcc, "--version"], capture_output=True, text=True).stdout
        steps = subprocess.run([nvcc, "--dryrun", "-c", "probe.cu"], capture_output=True, text=True)
    except OSError:
        return None
    top = re.search(r"^#\$ TOP=(.*)$", steps.stderr, re.MULTILINE)
    release = re.search(r"release (\d+)\.(\d+)", version)
    if not top or not release or (int(release[1]), int(release[2])) < LEAST_NVCC:
        return None
    return Path(top[1]).resolve() if int(release[1]) == cuda_release() else None


def system_toolkit() -> Path | None:
    if chosen := os.environ.get("CUDACXX"):
        wanted = "CUDA 13" if cuda_release() == 13 else "CUDA 12.8 or 12.9"
        return toolkit_of(chosen) or sys.exit(f"CUDACXX is {chosen}, not the nvcc of {wanted}.")
    return toolkit_of("nvcc") or toolkit_of("/usr/local/cuda/bin/nvcc")


def nvcc_requirements() -> list[str]:
    if system_toolkit():
        return []
    return list(edition()["nvcc"]) or sys.exit(
        "This build is for CUDA 12, and needs the nvcc of CUDA 12.8 or 12.9, which no wheel has. "
        "Install one and name it in CUDACXX, or take the +cu12 wheel of a release."
    )


def cuda_dir() -> Path:
    wheels = (toolkit_of(folder / "cu13" / "bin" / "nvcc") for folder in package_dirs("nvidia"))
    found = system_toolkit() or next(filter(None, wheels), None)
    return found or sys.exit(f"The build needs nvcc. Run: pip install '{nvcc_requirements()[0]}'")


def check_compiler() -> None:
    compiler = os.environ.get("CXX", "c++")
    if not shutil.which(compiler.split()[0]):
        sys.exit(f"The build needs a C++ compiler, and there is no {compiler}. Install g++.")
    if not Path(sysconfig.get_path("include"), "Python.h").is_file():
        sys.exit("The build needs Python's headers. Install python3-dev or python3-devel.")


def library_include_dirs() -> str:
    """The headers of the NVIDIA wheels, whose libraries the plugin opens at run time."""
    names = edition()["folders"]
    folders = [root / name / "include" for root in package_dirs("nvidia") for name in names]
    return ";".join(str(folder) for folder in folders if folder.is_dir())


def cudnn_frontend_dir() -> str:
    try:
        return str(importlib.metadata.distribution("nvidia-cudnn-frontend").locate_file("include"))
    except importlib.metadata.PackageNotFoundError:
        [wheel] = build_requirements("nvidia-cudnn-frontend")
        sys.exit(f"The build needs cuDNN's front end. Run: pip install {wheel}")


@functools.cache
def local_capabilities() -> tuple[int, list[int]]:
    """The CUDA version of the driver, and each GPU's compute capability."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0, []
    version, count, major, minor = (ctypes.c_int() for _ in range(4))
    if driver.cuInit(0) != 0 or driver.cuDeviceGetCount(ctypes.byref(count)) != 0:
        return 0, []
    driver.cuDriverGetVersion(ctypes.byref(version))
    found = []
    for device in range(count.value):
        driver.cuDeviceGetAttribute(ctypes.byref(major), CAPABILITY_MAJOR, device)
        driver.cuDeviceGetAttribute(ctypes.byref(minor), CAPABILITY_MINOR, device)
        found.append(10 * major.value + minor.value)
    return version.value, found


def local_architectures() -> set[int]:
    """Stops the build if this machine has GPUs, and could not run the result."""
    if obstacle := obstacle_to(cuda_release()):
        sys.exit(f"{obstacle} {ELSEWHERE}")
    known = edition()["architectures"]
    usable = [each for each in local_capabilities()[1] if each >= known[0]]
    return {max(arch for arch in known if arch <= each) for each in usable}


def architectures(setting: str = "") -> str:
    """Accepts 90, 9.0 and sm_90, separated by commas, semicolons or spaces."""
    chosen, known = set(), edition()["architectures"]
    for word in re.findall(r"[^,;\s]+", setting):
        digits = word.lower().removeprefix("sm_").replace(".", "")
        if not digits.isdecimal() or int(digits) not in known:
            hint = " sm_70 needs NVGPU_CUDA=12." if digits == "70" else ""
            names = ", ".join(map(str, known))
            sys.exit(f"NVGPU_ARCHS names '{word}', which is not one of {names}.{hint}")
        chosen.add(int(digits))
    return ";".join(map(str, sorted(chosen or local_architectures() or edition()["without-a-gpu"])))


def development_architectures() -> str:
    """With no GPU, one is enough to show that the kernels compile."""
    return " ".join(map(str, local_architectures() or {max(edition()["without-a-gpu"])}))


QUESTIONS: dict[str, Callable[..., object]] = {
    "architectures": architectures,
    "cuda-dir": cuda_dir,
    "cudnn-frontend-dir": cudnn_frontend_dir,
    "development-architectures": development_architectures,
    "development-requirements": development_requirements,
    "library-folders": lambda: ";".join(f"nvidia/{each}/lib" for each in edition()["folders"]),
    "library-include-dirs": library_include_dirs,
    "module-suffix": lambda: sysconfig.get_config_var("EXT_SUFFIX"),
    "nvcc-requirement": lambda: nvcc_requirements()[0],
    "oldest-libraries": lambda: "\n".join(oldest_libraries()),
    "package-dir": package_dir,
    "paddle-dir": paddle_dir,
    "paddle-distribution": paddle_distribution,
    "paddle-version": lambda: PADDLE_VERSION,
}

if __name__ == "__main__":
    print(QUESTIONS[sys.argv[1]](*filter(None, [";".join(sys.argv[2:])])))
