"""Keeps the thread that fetches a DataLoader's batches from taking the program's IndexError."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from paddle_nvgpu import _backend
from paddle_nvgpu._compat._probing import mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.around("paddle.io.dataloader.dataloader_iter._DataLoaderIterSingleProcess._thread_loop")
def _fetch_batches(original: Callable[..., None], *args: Any) -> None:
    _backend.native().leave_faults_to_other_threads()
    original(*args)


@fix.probe
def _is_needed() -> bool:
    loader = sys.modules["paddle.io.dataloader.dataloader_iter"]._DataLoaderIterSingleProcess
    return mentions(loader, "target=self._thread_loop")
