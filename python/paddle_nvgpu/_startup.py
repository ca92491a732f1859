"""What happens around `import paddle`.

The import hook gives Paddle a loader of ours, which applies the fixes. That hook is missing if
Python has not read our .pth file, and another hook may come before it. The plugin then has them
applied, through `arrange_fixes`.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib.util
import os
import pkgutil
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import Any

from paddle_nvgpu import _alias, _backend, _compat, _run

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


@functools.cache  # Paddle may be reloaded
def _finish() -> None:
    if _run.is_the_program():
        _run.stop_if_absent()
    if _backend.loaded_backend():
        _compat.apply()
        if os.environ.get(_alias.SWITCH) == "1":
            _alias.apply()


class _PaddleLoader(SourceFileLoader):
    is_running = False

    def exec_module(self, module: ModuleType) -> None:
        _PaddleLoader.is_running = True
        try:
            with _quiet_plugin_loading():
                super().exec_module(module)
        finally:
            _PaddleLoader.is_running = False
        _finish()


def find_paddle() -> ModuleSpec | None:
    spec = importlib.util.find_spec("paddle")
    if spec is not None and type(spec.loader) is SourceFileLoader:
        spec.loader = _PaddleLoader(spec.loader.name, spec.loader.path)
    return spec


class _WatchedSpec(ModuleSpec):
    """Python clears a spec's `_initializing` once its module has run, whatever the loader."""

    def __setattr__(self, name: str, value: Any) -> None:
        try:
            if name == "_initializing" and not value and "paddle" in sys.modules:
                _finish()
        finally:
            super().__setattr__(name, value)


def arrange_fixes() -> str:
    """The plugin calls this in the middle of `import paddle`. Returns why it cannot be done."""
    if _PaddleLoader.is_running:
        return ""
    if not any(package.ispkg for package in pkgutil.iter_modules(_compat.__path__)):
        return f"the modules of {_compat.__name__} are missing"
    spec = sys.modules["paddle"].__spec__
    if type(spec) is not ModuleSpec or not getattr(spec, "_initializing", False):
        return "Python has not read paddle_nvgpu.pth, and Paddle is imported in an unusual way"
    spec.__class__ = _WatchedSpec
    return ""
