"""A stand-in for NVIDIA's driver, which only answers questions about itself."""

import subprocess

SOURCE = """
    extern "C" {
    int cuDriverGetVersion(int* version) { return *version = VERSION, 0; }
    int cuInit(unsigned) { return STATUS; }
    int cuDeviceGetCount(int* count) { return *count = 1, 0; }
    int cuDeviceGetAttribute(int* value, int, int) { return *value = DIGIT, 0; }
    }
"""


def fake_driver(folder, version=13000, status=0, digit=9):
    """Returns the environment that finds it. Both digits of its GPU's capability are `digit`."""
    settings = [f"-DVERSION={version}", f"-DSTATUS={status}", f"-DDIGIT={digit}"]
    command = ["g++", "-shared", "-fPIC", "-xc++", "-", "-o", f"{folder}/libcuda.so.1", *settings]
    subprocess.run(command, input=SOURCE, text=True, check=True)
    return {"LD_LIBRARY_PATH": str(folder)}
