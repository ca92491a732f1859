"""Takes nvcc's arguments for one .cu file, and has g++ compile it for the emulator."""

from __future__ import annotations

import subprocess
import sys

from paddle_nvgpu import _cuda_text

# Integers wrap and pointers alias as they do on the GPU.
COMPILER = ("g++", "-O1", "-fPIC", "-fwrapv", "-fno-strict-aliasing", "-w")
PRELUDE = "backends/extension/emulated_cuda.h"


def main() -> int:
    given = sys.argv[1:]
    path, output = (given[given.index(option) + 1] for option in ("-c", "-o"))
    standard = [word for word in given if word.startswith("-std=")]
    settings = [word for word in given if word.startswith(("-I", "-D", "-U"))]
    preprocessor = [*COMPILER, *standard, *settings, "-include", PRELUDE, "-E", "-xc++"]
    source = subprocess.run([*preprocessor, path], stdout=subprocess.PIPE)
    if source.returncode:
        return source.returncode
    text = source.stdout.decode("latin-1")  # which keeps every byte
    text = _cuda_text.with_plain_launches(_cuda_text.with_plain_shared_arrays(text))
    compiler = [*COMPILER, *standard, "-xc++-cpp-output", "-c", "-", "-o", output]
    return subprocess.run(compiler, input=text.encode("latin-1")).returncode


if __name__ == "__main__":
    sys.exit(main())
