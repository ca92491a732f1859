"""Keeps the thread that fetches a DataLoader's batches from taking the program's IndexError."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle.io.dataloader import dataloader_iter

from paddle_nvgpu import _backend
from paddle_nvgpu._patching import around


def _fetch_batches(original: Callable[..., None], *args: Any) -> None:
    _backend.native().leave_faults_to_other_threads()
    original(*args)


def apply() -> None:
    around(dataloader_iter._DataLoaderIterSingleProcess, "_thread_loop")(_fetch_batches)
