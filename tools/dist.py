"""Builds manylinux_2_28 wheels for every supported Python and GPU, into dist/.

Run it with `make dist`. The compilers and the Pythons come from conda-forge, through micromamba.
An edition's wheels share one build folder, so its kernels are compiled once.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK, DIST = ROOT / "build" / "dist", ROOT / "dist"

PYTHONS = ("3.10", "3.11", "3.12", "3.13")
# By edition. A driver for CUDA 12 may be too old for any PTX, so each card has machine code.
ARCHITECTURES = {"13": "75 80 86 90 100 120", "12": "70 75 80 86 90 100 120"}
NVCC_12 = (
    "cuda-nvcc-tools",
    "cuda-nvcc-dev_linux-64",
    "cuda-cudart-dev_linux-64",
    "cuda-cudart-static_linux-64",
    "cuda-nvvm-impl",
)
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


def edition(release: str) -> dict[str, str]:
    """Each Python borrows this one's packages, of which the build imports only pure ones."""
    settings = {"NVGPU_CUDA": release, "PYTHONPATH": sysconfig.get_path("platlib")}
    if release == "13":
        return settings
    prefix = installed("cuda12", *(f"{package}=12.8" for package in NVCC_12))
    probe = [sys.executable, str(ROOT / "cmake" / "probe.py"), "oldest-libraries"]
    libraries = subprocess.check_output(probe, env=os.environ | settings, text=True).split()
    wheels = prefix / "wheels"
    if not wheels.exists():
        run(sys.executable, "-m", "pip", "install", "-q", f"--target={wheels}", *libraries)
    settings["PYTHONPATH"] = os.pathsep.join([str(wheels), settings["PYTHONPATH"]])
    return settings | {"CUDACXX": str(prefix / "bin" / "nvcc")}


def build_wheel(version: str, settings: dict[str, str]) -> Path:
    python = installed(f"python{version}", f"python={version}") / "bin" / "python"
    folder = WORK / "wheel"
    shutil.rmtree(folder, ignore_errors=True)
    options = ["-v", "--no-build-isolation", "--no-deps", f"--wheel-dir={folder}"]
    run(python, "-m", "pip", "wheel", *options, ".", environment=os.environ | settings)
    [wheel] = folder.iterdir()
    return wheel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuda", nargs="+", choices=ARCHITECTURES, default=ARCHITECTURES)
    parser.add_argument("--python", nargs="+", choices=PYTHONS, default=PYTHONS)
    parser.add_argument("--architectures", help="in place of every card's, for a quick trial")
    chosen = parser.parse_args()
    if not shutil.which("micromamba"):
        sys.exit("make dist needs micromamba: see https://mamba.readthedocs.io")
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    repair = [sys.executable, "-m", "auditwheel", "repair", f"--plat={PLATFORM}", "--only-plat"]
    repair += [f"--wheel-dir={DIST}", *(f"--exclude={name}" for name in PADDLE_LIBRARIES)]
    for release in chosen.cuda:
        settings = (
            toolchain()
            | edition(release)
            | {
                "NVGPU_ARCHS": chosen.architectures or ARCHITECTURES[release],
                "NVGPU_BUILD_DIR": str(WORK / f"cmake{release}"),
                "NVGPU_EMULATOR_ONLY": "0",
            }
        )
        for version in chosen.python:
            run(*repair, build_wheel(version, settings))

    wheels = sorted(DIST.glob(f"*{PLATFORM}.whl"))
    run(sys.executable, "-m", "twine", "check", "--strict", *wheels)
    for wheel in wheels:
        if wheel.stat().st_size > LARGEST_WHEEL:
            sys.exit(f"{wheel.name} has {wheel.stat().st_size} bytes, over {LARGEST_WHEEL}.")


if __name__ == "__main__":
    main()
