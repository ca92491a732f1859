"""Runs paddle_nvgpu's set-up when `paddle` is imported, and costs nothing until then.

Every Python process in the environment imports this through paddle_nvgpu.pth, so it imports
only what Python has already loaded.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType


class PaddleFinder:
    is_asking_the_others = False

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name != "paddle" or self.is_asking_the_others:
            return None
        from paddle_nvgpu._startup import find_paddle

        self.is_asking_the_others = True
        try:
            return find_paddle()
        finally:
            self.is_asking_the_others = False


sys.meta_path.insert(0, PaddleFinder())

if os.environ.get("NVGPU_RUN_LOG", "").startswith(f"/proc/{os.getpid()}/"):
    import atexit

    from paddle_nvgpu._run import list_cpu_ops

    atexit.register(list_cpu_ops)
