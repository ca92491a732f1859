"""Stops DataLoader workers from crashing.

A fork that collects its parent's garbage frees streams and executors, which only the parent may.
So a fork's collector ignores all that it inherits.

A worker that is ended before it has set its signal handlers prints a crash report, so until then
that signal waits.
"""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
from collections.abc import Callable
from typing import Any

import paddle
from paddle.io.dataloader import worker

from paddle_nvgpu._compat._probing import mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.around("paddle.io.dataloader.dataloader_iter._DataLoaderIterMultiProcess._init_workers")
def _start_workers(original: Callable[..., None], self: Any) -> None:
    forks = multiprocessing.get_start_method() == "fork"  # a fork server would keep the mask
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM} if forks else ())
    try:
        original(self)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)


@fix.around("paddle.io.dataloader.worker._worker_loop")
def _work(original: Callable[..., None], *args: Any, **kwargs: Any) -> None:
    paddle.base.core._set_process_signal_handler()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
    original(*args, **kwargs)


@fix.setup()
def _freeze_in_forks() -> None:
    os.register_at_fork(after_in_child=gc.freeze)


@fix.probe
def _is_needed() -> bool:
    return not mentions(worker._worker_loop, "gc.freeze")
