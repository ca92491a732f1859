"""Ends a DataLoader's thread and workers, and frees its batches, when a loop leaves it early.

The thread holds the iterator, whose destructor therefore never runs. Here it holds a twin with the
same attributes.
"""

from __future__ import annotations

import functools
import os
import threading
import weakref
from collections.abc import Callable
from typing import Any

import paddle
from paddle.io.dataloader import dataloader_iter

from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

SINGLE, MULTIPLE = (
    f"paddle.io.dataloader.dataloader_iter._DataLoaderIter{kind}Process"
    for kind in ("Single", "Multi")
)
# Seconds. A thread that is still inside the dataset after this ends by itself, once it returns.
PATIENCE = 1.0


@functools.cache
def _without_destructor(kind: type) -> type:
    return type(kind.__name__, (kind,), {"__del__": lambda _: None})


def _owner(iterator: Any) -> int | None:
    """The process that started the thread. None if the batches do not go to the device."""
    owner: int | None = getattr(iterator, "_nvgpu_owner", None)
    return owner


@fix.around(f"{SINGLE}._init_thread", f"{MULTIPLE}._init_thread")
def _init_thread(original: Callable[..., None], self: Any) -> None:
    if not any(place.is_custom_place() for place in self._places):
        return original(self)
    self._nvgpu_owner = os.getpid()
    twin: Any = object.__new__(_without_destructor(self.__class__))
    twin.__dict__ = self.__dict__
    return original(twin)


@fix.around(f"{SINGLE}.__init__")
def _init(original: Callable[..., None], self: Any, loader: Any) -> None:
    original(self, loader)
    if _owner(self):  # Paddle keeps the newest iterator, to end it at exit
        vars(dataloader_iter)["_loader"] = weakref.proxy(self)


@fix.around(f"{SINGLE}._shutdown_thread")
def _shutdown_thread(original: Callable[..., None], self: Any) -> None:
    """Paddle sleeps for whole seconds."""
    if not _owner(self):
        return original(self)
    self._thread_done_event.set()
    thread, self._thread = self._thread, None
    if thread and thread is not threading.current_thread():
        thread.join(PATIENCE)
    return None


@fix.around(f"{SINGLE}.__del__")
def _end_thread(original: Callable[..., None], self: Any) -> None:
    if _owner(self) in (None, os.getpid()):  # a forked worker has copies of older iterators
        original(self)


@fix.around(f"{MULTIPLE}.__del__")
def _end_workers(original: Callable[..., None], self: Any) -> None:
    if not _owner(self):
        original(self)
    elif _owner(self) == os.getpid():
        self._try_shutdown_all(PATIENCE)
        self._reader = None  # the thread may wait for the workers' queue for some seconds more


@fix.probe
def _is_needed() -> bool:
    iterator = iter(paddle.io.DataLoader(paddle.io.TensorDataset([paddle.ones([99, 1])])))
    remains = weakref.ref(iterator)
    del iterator
    return remains() is not None
