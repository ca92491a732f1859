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

from paddle_nvgpu._patching import around


def _storage_that_holds_its_tensor(original: Callable[..., Any], tensor: paddle.Tensor) -> Any:
    storage = original(tensor)
    weakref.finalize(storage, id, tensor)  # a finalizer holds its arguments until it runs
    return storage


def _work(original: Callable[..., None], *args: Any, **kwargs: Any) -> None:
    around(paddle.Tensor, "get_tensor")(_storage_that_holds_its_tensor)
    original(*args, **kwargs)


def apply() -> None:
    around(worker, "_worker_loop")(_work)
    os.register_at_fork(after_in_child=gc.freeze)
