"""Builds manylinux_2_28 wheels for every supported Python and GPU, into dist/.

Run it with `make dist`. The compiler and the Pythons come from conda-forge, through micromamba.
The wheels share one build folder, so the kernels are compiled once.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK, DIST = ROOT / "build" / "dist", ROOT / "dist"

PYTHONS = ("3.10", "3.11", "3.12", "3.13")
ARCHITECTURES = "75 80 86 90 100 120"
PLATFORM = "manylinux_2_28_x86_64"
COMPILER = ("gxx_linux-64=12", "sysroot_linux-64=2.28")
# It has exactly the symbols that the platform promises.
OLDEST_LIBSTDCXX = "libstdcxx-ng=7.5.0"
PADDLE_LIBRARIES = ("libpaddle.so", "libphi_core.so", "libcommon.so")
LARGEST_WHEEL = 100_000_000  # PyPI's limit


def run(*command: str | Path, environment: dict[str, str] | None = None) -> None:
    if subprocess.run(command, env=environment, cwd=ROOT).returncode != 0:
        sys.exit(f"This failed: {' '.join(map(str, command))}")


def installed(name: str, *packages: str) -> Path:
    prefix = WORK / name
    done = prefix / ".installed"
    if not done.exists():
        run("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages)
        done.touch()
    return prefix


def toolchain() -> dict[str, str]:
    """What the old libstdc++ lacks is linked statically. The rest is shared with Paddle."""
    prefix = installed("compiler", *COMPILER)
    shared = installed("libstdcxx", "--no-deps", OLDEST_LIBSTDCXX) / "lib" / "libstdc++.so.6"
    [static] = prefix.glob("lib/gcc/*/*/libstdc++.a")
    specs = static.with_name("specs")  # which would give every library a run path to this folder
    specs.write_text(specs.read_text().replace(f"-rpath {prefix}/lib", ""))
    compiler = str(prefix / "bin" / "x86_64-conda-linux-gnu-g++")
    return {"CXX": compiler, "CUDAHOSTCXX": compiler, "NVGPU_LIBSTDCXX": f"{shared};{static}"}


def build_wheel(version: str, settings: dict[str, str]) -> Path:
    """Each Python borrows this one's packages, of which the build imports only pure ones."""
    python = installed(f"python{version}", f"python={version}") / "bin" / "python"
    borrowed = {"PYTHONPATH": sysconfig.get_path("platlib")}
    folder = WORK / "wheel"
    shutil.rmtree(folder, ignore_errors=True)
    options = ["-v", "--no-build-isolation", "--no-deps", f"--wheel-dir={folder}"]
    run(python, "-m", "pip", "wheel", *options, ".", environment=os.environ | settings | borrowed)
    [wheel] = folder.iterdir()
    return wheel


def main() -> None:
    if not shutil.which("micromamba"):
        sys.exit("make dist needs micromamba: see https://mamba.readthedocs.io")
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    settings = toolchain() | {
        "NVGPU_ARCHS": ARCHITECTURES,
        "NVGPU_BUILD_DIR": str(WORK / "cmake"),
        "NVGPU_EMULATOR_ONLY": "0",
    }
    repair = [sys.executable, "-m", "auditwheel", "repair", f"--plat={PLATFORM}", "--only-plat"]
    repair += [f"--wheel-dir={DIST}", *(f"--exclude={name}" for name in PADDLE_LIBRARIES)]
    for version in PYTHONS:
        run(*repair, build_wheel(version, settings))

    wheels = sorted(DIST.glob(f"*{PLATFORM}.whl"))
    run(sys.executable, "-m", "twine", "check", "--strict", *wheels)
    for wheel in wheels:
        if wheel.stat().st_size > LARGEST_WHEEL:
            sys.exit(f"{wheel.name} has {wheel.stat().st_size} bytes, over {LARGEST_WHEEL}.")


if __name__ == "__main__":
    main()
