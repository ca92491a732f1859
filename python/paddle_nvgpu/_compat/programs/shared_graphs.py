"""Keeps a static graph in order with its caller, when threads that have streams share it.

Paddle's own threads run its ops on the stream of the thread that ran it first.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable
from typing import Any

from paddle_nvgpu import _backend, _places
from paddle_nvgpu._compat._probing import binary_mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

LAYER = "paddle.jit.dy2static.pir_partial_program.PartialProgramLayer"


@fix.around("paddle.static.Executor.run", f"{LAYER}.__call__", f"{LAYER}.sot_call")
def _run(original: Callable[..., Any], self: Any, *args: Any, **kwargs: Any) -> Any:
    native, caller = _backend.native(), threading.get_native_id()
    is_shared = vars(self).setdefault("_only_caller", caller) != caller
    if not is_shared:
        return original(self, *args, **kwargs)
    self._only_caller = None
    with contextlib.ExitStack() as afterwards:
        for device in filter(native.any_thread_has_its_own_stream, range(_places.count())):
            native.order_all_streams(device)
            afterwards.callback(native.order_all_streams, device)
        return original(self, *args, **kwargs)


@fix.probe
def _is_needed() -> bool:
    return binary_mentions("enable_pir_in_executor_trace_run")
