"""Answers the build's questions about this Python environment and this machine.

``probe.py QUESTION [ARGUMENT]`` prints the answer, or exits with an explanation.
"""

from __future__ import annotations

import ctypes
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

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

# The plugin uses Paddle's C++ ABI, so it fits one release only.
PADDLE_VERSION = "3.3.1"
ARCHITECTURES = (75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120)
# The fewest that serve every card: sm_8x runs the code of 80, and later ones compile 90's PTX.
ARCHITECTURES_WITHOUT_A_GPU = {75, 80, 90}
LEAST_DRIVER_VERSION = 13000
NVCC_WHEEL = "cuda-toolkit"
NVIDIA_WHEELS = ("cu13", "cudnn", "nccl")
CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76  # of CUdevice_attribute


def build_requirements(prefix: str = "") -> list[str]:
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    return [each for each in project["build-system"]["requires"] if each.startswith(prefix)]


def libraries() -> list[str]:
    """The wheels that the plugin opens at run time."""
    return [each for each in build_requirements("nvidia-") if ">=" in each]


def development_requirements() -> str:
    """All but nvcc, which the system may have. A build with the oldest libraries runs with any."""
    oldest = {each: each.replace(">=", "==") for each in libraries()}
    wanted = [each for each in build_requirements() if not each.startswith(NVCC_WHEEL)]
    return "\n".join(oldest.get(each, each) for each in wanted)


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


def cuda_13_dir(nvcc: str | Path) -> Path | None:
    """The toolkit that `nvcc` belongs to, which may be a link or a wrapper script."""
    try:
        version = subprocess.run([nvcc, "--version"], capture_output=True, text=True).stdout
        steps = subprocess.run([nvcc, "--dryrun", "-c", "probe.cu"], capture_output=True, text=True)
    except OSError:
        return None
    top = re.search(r"^#\$ TOP=(.*)$", steps.stderr, re.MULTILINE)
    return Path(top[1]).resolve() if top and "release 13." in version else None


def cuda_dir() -> Path:
    if chosen := os.environ.get("CUDACXX"):
        return cuda_13_dir(chosen) or sys.exit(f"CUDACXX is {chosen}, which is not CUDA 13's nvcc.")
    wheels = [folder / "cu13" / "bin" / "nvcc" for folder in package_dirs("nvidia")]
    for nvcc in [shutil.which("nvcc") or "nvcc", "/usr/local/cuda/bin/nvcc", *wheels]:
        if found := cuda_13_dir(str(nvcc)):
            return found
    sys.exit(f"The build needs CUDA 13. Run: pip install '{build_requirements(NVCC_WHEEL)[0]}'")


def library_include_dirs() -> str:
    """The headers of the NVIDIA wheels, whose libraries the plugin opens at run time."""
    folders = [root / name / "include" for root in package_dirs("nvidia") for name in NVIDIA_WHEELS]
    return ";".join(str(folder) for folder in folders if folder.is_dir())


def cudnn_frontend_dir() -> str:
    try:
        return str(importlib.metadata.distribution("nvidia-cudnn-frontend").locate_file("include"))
    except importlib.metadata.PackageNotFoundError:
        [wheel] = build_requirements("nvidia-cudnn-frontend")
        sys.exit(f"The build needs cuDNN's front end. Run: pip install {wheel}")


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
    version, capabilities = local_capabilities()
    elsewhere = "To build for another machine, set NVGPU_ARCHS."
    usable = [each for each in capabilities if each >= ARCHITECTURES[0]]
    if capabilities and not usable:
        needs = f"CUDA 13 needs sm_{ARCHITECTURES[0]}"
        sys.exit(f"This GPU is sm_{max(capabilities)}, and {needs}. {elsewhere}")
    if capabilities and version < LEAST_DRIVER_VERSION:
        sys.exit(
            f"The NVIDIA driver supports CUDA {version // 1000}.{version % 1000 // 10}, "
            f"and 13.0 (driver 580) is needed. {elsewhere}"
        )
    return {max(arch for arch in ARCHITECTURES if arch <= each) for each in usable}


def architectures(setting: str = "") -> str:
    """Accepts 90, 9.0 and sm_90, separated by commas, semicolons or spaces."""
    chosen = set()
    for word in re.findall(r"[^,;\s]+", setting):
        digits = word.lower().removeprefix("sm_").replace(".", "")
        if not digits.isdecimal() or int(digits) not in ARCHITECTURES:
            known = ", ".join(map(str, ARCHITECTURES))
            sys.exit(f"NVGPU_ARCHS names '{word}', which is not one of {known}.")
        chosen.add(int(digits))
    chosen = chosen or local_architectures() or ARCHITECTURES_WITHOUT_A_GPU
    return ";".join(map(str, sorted(chosen)))


def development_architectures() -> str:
    """With no GPU, one is enough to show that the kernels compile."""
    return " ".join(map(str, local_architectures() or {max(ARCHITECTURES_WITHOUT_A_GPU)}))


QUESTIONS: dict[str, Callable[..., object]] = {
    "architectures": architectures,
    "cuda-dir": cuda_dir,
    "cudnn-frontend-dir": cudnn_frontend_dir,
    "development-architectures": development_architectures,
    "development-requirements": development_requirements,
    "library-include-dirs": library_include_dirs,
    "module-suffix": lambda: sysconfig.get_config_var("EXT_SUFFIX"),
    "nvcc-requirement": lambda: build_requirements(NVCC_WHEEL)[0],
    "package-dir": package_dir,
    "paddle-dir": paddle_dir,
    "paddle-distribution": paddle_distribution,
    "paddle-version": lambda: PADDLE_VERSION,
}

if __name__ == "__main__":
    print(QUESTIONS[sys.argv[1]](*filter(None, [";".join(sys.argv[2:])])))
