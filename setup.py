"""Drives CMakeLists.txt. The metadata is in pyproject.toml."""

import os
import runpy
import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent
PROBE = runpy.run_path(str(ROOT / "cmake" / "probe.py"))


def tool(name: str) -> str:
    """Prefers this environment's own, which is not on PATH unless the venv is activated."""
    found = shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name)
    return found or sys.exit(f"The build needs {name}. Run: pip install {name}")


class BuildWithCMake(build_ext):
    def run(self) -> None:
        if self.editable_mode:
            sys.exit("Paddle cannot find a plugin that is installed as editable. Use: make build")
        # CMake remembers paths, and those of pip's build environment last for one build only.
        with tempfile.TemporaryDirectory() as temporary:
            self.build_in(os.environ.get("NVGPU_BUILD_DIR", temporary))

    def build_in(self, folder: str) -> None:
        cmake = tool("cmake")
        settings = {
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_MAKE_PROGRAM": tool("ninja"),
            "Python_EXECUTABLE": sys.executable,
            "NVGPU_ARCHS": os.environ.get("NVGPU_ARCHS", ""),
            "NVGPU_WERROR": os.environ.get("NVGPU_WERROR", "OFF"),
        }
        definitions = [f"-D{name}={value}" for name, value in settings.items()]
        definitions.append("-U_Python_*")  # the folder may have served another Python
        self.spawn([cmake, "-S", str(ROOT), "-B", folder, "-G", "Ninja", *definitions])
        targets, components = ["all"], ["shared", "emulator", "cuda"]
        if os.environ.get("NVGPU_EMULATOR_ONLY") == "1":
            targets, components = ["_emulator", "nvgpu_loader"], ["shared", "emulator"]
        self.spawn([cmake, "--build", folder, "--target", *targets])
        install = [cmake, "--install", folder, "--prefix", self.build_lib, "--strip"]
        for component in components:
            self.spawn([*install, "--component", component])


# pip runs this file before it fetches NVIDIA's wheels, so a build that cannot work ends here.
PROBE["architectures"](os.environ.get("NVGPU_ARCHS", ""))
PROBE["check_compiler"]()
EDITION = PROBE["edition"]()

setup(
    version=EDITION["version"],
    setup_requires=[*PROBE["nvcc_requirements"](), *PROBE["oldest_libraries"]()],
    # Naming an extension makes the wheel specific to this platform and this Python.
    ext_modules=[Extension("paddle_nvgpu._cuda", sources=[])],
    cmdclass={"build_ext": BuildWithCMake},
    install_requires=[
        # Both distributions provide `paddle`, so asking for the other one would overwrite it.
        f"{PROBE['paddle_distribution']()}=={PROBE['PADDLE_VERSION']}",
        *EDITION["libraries"],
    ],
)
