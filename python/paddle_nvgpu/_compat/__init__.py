"""Run-time fixes to Paddle's Python, applied once it has loaded our device.

Each module in these folders has one fix and an `apply()`. None changes anything for CPU tensors.
They are applied in alphabetical order, so where two wrap one function, the later is the outer.
"""

import importlib
import os
import pkgutil


def apply() -> None:
    if os.environ.get("NVGPU_COMPAT") == "0":
        return
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        if not module.ispkg and not module.name.rpartition(".")[2].startswith("_"):
            importlib.import_module(module.name).apply()
