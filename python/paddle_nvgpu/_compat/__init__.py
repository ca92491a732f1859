"""Run-time fixes to Paddle's Python, applied once it has loaded our device.

Each module here has one fix and an `apply()`. None changes anything for CPU tensors.
"""

import importlib
import os
import pkgutil


def apply() -> None:
    if os.environ.get("NVGPU_COMPAT") == "0":
        return
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            importlib.import_module(f"{__name__}.{module.name}").apply()
