"""What happens around `import paddle`."""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import Any

GLOG_ERROR = "2"


@contextlib.contextmanager
def _quiet_plugin_loading() -> Iterator[None]:
    """Hides the lines that Paddle logs for any plugin, unless the user has set its logging."""
    if {"GLOG_minloglevel", "GLOG_v", "GLOG_vmodule"} & os.environ.keys():
        yield
        return
    os.environ["GLOG_minloglevel"] = GLOG_ERROR
    try:
        yield
    finally:
        del os.environ["GLOG_minloglevel"]
        core = getattr(sys.modules.get("paddle.base.libpaddle"), "__file__", None)
        # Another Paddle version may not export the flag.
        with contextlib.suppress(OSError, ValueError):
            ctypes.c_int.in_dll(ctypes.CDLL(core), "_ZN3fLI17FLAGS_minloglevelE").value = 0


class _PaddleLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        with _quiet_plugin_loading():
            super().exec_module(module)
        from paddle_nvgpu import _alias, _backend, _compat, _run

        if _run.is_the_program():
            _run.stop_if_absent()
        if _backend.loaded_backend():
            _compat.apply()
            if os.environ.get(_alias.SWITCH) == "1":
                _alias.apply()


def find_paddle(finders: Iterable[Any]) -> ModuleSpec | None:
    for finder in finders:
        spec: ModuleSpec | None = finder.find_spec("paddle", None)
        if spec is not None:
            if type(spec.loader) is SourceFileLoader:
                spec.loader = _PaddleLoader(spec.loader.name, spec.loader.path)
            return spec
    return None
