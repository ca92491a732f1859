"""A stand-in for NVIDIA's driver, which only answers questions about itself."""

import subprocess

SOURCE = """
    extern "C" {
    int cuDriverGetVersion(int* version) { return *version = VERSION, 0; }
    int cuInit(unsigned) { return STATUS; }
    int cuDeviceGetCount(int* count) { return *count = 1, 0; }
    int cuDeviceGetAttribute(int* value, int of, int) { return *value = of % 2 ? MAJOR : MINOR, 0; }
    }
"""


def fake_driver(folder, version=13000, status=0, digit=9, minor=None):
    """Returns the environment that finds it. Its GPU's capability is `digit`, twice by default."""
    settings = [f"-DVERSION={version}", f"-DSTATUS={status}", f"-DMAJOR={digit}"]
    settings.append(f"-DMINOR={digit if minor is None else minor}")
    command = ["g++", "-shared", "-fPIC", "-xc++", "-", "-o", f"{folder}/libcuda.so.1", *settings]
    subprocess.run(command, input=SOURCE, text=True, check=True)
    return {"LD_LIBRARY_PATH": str(folder)}
