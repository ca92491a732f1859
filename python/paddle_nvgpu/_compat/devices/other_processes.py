"""Lets `multiprocessing` send a device tensor, which both processes then share.

The sender keeps the memory until the receiver has let go of it, which it tells by deleting a file.
"""

from __future__ import annotations

import copy
import os
import tempfile
import threading
import time
import weakref
from dataclasses import dataclass
from multiprocessing.reduction import ForkingPickler
from multiprocessing.util import Finalize
from pathlib import Path
from typing import Any

import paddle
from paddle.base.framework import EagerParamBase
from paddle.incubate.multiprocessing import reductions

from paddle_nvgpu import _exchange, _places
from paddle_nvgpu._backend import native
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)

SECONDS_BETWEEN_LOOKS = 0.1

# By their files.
_sent: dict[Path, Any] = {}
_lock = threading.Lock()


@dataclass(frozen=True)
class _Ticket:
    sender: int
    file: Path
    handle: bytes
    offset: int
    device: int
    dtype: str
    shape: list[int]
    strides: list[int]


@dataclass(eq=False)
class _Mapping:
    memory: object


def _let_go_of_what_is_returned() -> None:
    while True:
        time.sleep(SECONDS_BETWEEN_LOOKS)
        with _lock:
            for file in [each for each in _sent if not each.exists()]:
                _sent.pop(file)[1].cancel()
            if not _sent:
                return


def _send(tensor: Any) -> _Ticket:
    handle, offset = native().handle_of(tensor.get_tensor())
    descriptor, name = tempfile.mkstemp(prefix="nvgpu-tensor-")
    os.close(descriptor)
    file = Path(name)
    with _lock:
        if not _sent:
            threading.Thread(target=_let_go_of_what_is_returned, daemon=True).start()
        _sent[file] = tensor.detach(), Finalize(None, file.unlink, [True], exitpriority=0)
    layout = _exchange.dtype_name(tensor.dtype), list(tensor.shape), list(tensor.strides)
    return _Ticket(os.getpid(), file, handle, offset, _places.index_of(tensor.place), *layout)


def _received(ticket: _Ticket) -> Any:
    if not ticket.file.exists():
        raise RuntimeError("the process that sent this tensor has ended, or it was received before")
    if ticket.sender == os.getpid():  # which may not open its own handle
        with _lock:
            tensor, delete_file = _sent.pop(ticket.file)
        delete_file()
        return tensor
    address, memory = native().open_handle(ticket.handle, ticket.device)
    mapping = _Mapping(memory)
    weakref.finalize(mapping, _give_back, ticket)
    layout = ticket.dtype, ticket.shape, ticket.strides
    return _exchange.borrow(mapping, ticket.device, address + ticket.offset, *layout, False, None)


def _give_back(ticket: _Ticket) -> None:
    paddle.device.synchronize(_places.place_of(ticket.device))
    ticket.file.unlink(missing_ok=True)


def _rebuild(kind: type, ticket: _Ticket, facts: Any) -> Any:
    return reductions._rebuild_tensor(kind, _received(ticket).get_tensor(), facts)


def _rebuild_empty(shape: list[int], dtype: str, device: int) -> Any:
    return paddle.empty(shape, dtype, device=_places.place_of(device))


def _reduce(tensor: Any) -> Any:
    is_refused = not tensor.stop_gradient and not tensor.is_leaf
    if is_refused or not tensor.is_dense() or not _places.is_ours(tensor.place):
        return reductions._reduce_tensor(tensor)
    if tensor.size == 0:
        dtype = _exchange.dtype_name(tensor.dtype)
        return _rebuild_empty, (list(tensor.shape), dtype, _places.index_of(tensor.place))
    is_parameter = isinstance(tensor, EagerParamBase)
    facts = copy.deepcopy(vars(tensor)) if is_parameter else (tensor.size, tensor.stop_gradient)
    return _rebuild, (type(tensor), _send(tensor), facts)


@fix.setup("paddle.incubate.multiprocessing")
def _register() -> None:
    for kind in (paddle.Tensor, EagerParamBase):
        ForkingPickler.register(kind, _reduce)


@fix.probe
def _is_needed() -> bool:
    return raises(lambda: reductions._reduce_tensor(paddle.ones([1])), "Only support tensors")
