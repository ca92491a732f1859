"""Stops DataLoader workers from crashing.

A worker queues a reference to each tensor's storage and then drops the tensor. If it starts the
next batch before the queue's thread has run, that thread reads freed memory.

A fork that collects its parent's garbage frees streams and executors, which only the parent may.
So a fork's collector ignores all that it inherits.
"""

from __future__ import annotations

import gc
import os
import weakref
from collections.abc import Callable
from typing import Any

import paddle
from paddle.io.dataloader import worker

from paddle_nvgpu._compat._probing import mentions
from paddle_nvgpu._fix import Fix, Kind
from paddle_nvgpu._patching import wrapping

fix = Fix(__name__, Kind.FAULT)


def _storage_that_holds_its_tensor(original: Callable[..., Any], tensor: paddle.Tensor) -> Any:
    storage = original(tensor)
    weakref.finalize(storage, id, tensor)  # a finalizer holds its arguments until it runs
    return storage


@fix.around("paddle.io.dataloader.worker._worker_loop")
def _work(original: Callable[..., None], *args: Any, **kwargs: Any) -> None:
    paddle.Tensor.get_tensor = wrapping(_storage_that_holds_its_tensor, paddle.Tensor.get_tensor)
    original(*args, **kwargs)


@fix.setup()
def _freeze_in_forks() -> None:
    os.register_at_fork(after_in_child=gc.freeze)


@fix.probe
def _is_needed() -> bool:
    return mentions(worker._worker_loop, "else b.get_tensor()")
