"""Lets a DataLoader's workers read a dataset that holds tensors on the device.

A forked process cannot use the device. So the tensors that the dataset and `collate_fn` refer to
are copied to the host before the workers start, and in each worker they stand for those copies.
"""

from __future__ import annotations

import gc
import threading
from collections.abc import Callable, Sequence
from types import FunctionType, ModuleType
from typing import Any, cast

import paddle
from paddle.base import core

from paddle_nvgpu._compat._placement import is_eager_on_device
from paddle_nvgpu._compat._probing import output_of
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT, after=["loader_workers"])

Original = Callable[..., Any]

# A longer collection is taken to hold samples of one kind, and is passed over if its first has no
# tensor. Lists of a million paths are common.
SHORT = 256
DEEPEST = 12
LIBRARIES = ("paddle", "numpy", "builtins")

_starting = threading.local()


def _is_the_programs(function_or_class: Any) -> bool:
    return str(function_or_class.__module__).partition(".")[0] not in LIBRARIES


def _parts(value: Any) -> Sequence[Any]:
    kind = type(value)
    if issubclass(kind, list | tuple):
        return cast(Sequence[Any], value)
    if issubclass(kind, dict):
        return list(value.values())
    if issubclass(kind, ModuleType | paddle.optimizer.Optimizer):
        return ()
    if not issubclass(kind, type | FunctionType):
        return gc.get_referents(value)
    if not _is_the_programs(value):
        return ()
    if kind is not FunctionType:
        return [*vars(value).values(), *value.__bases__]
    named = [value.__globals__.get(name) for name in value.__code__.co_names]
    return [*named, value.__closure__, value.__defaults__]


def _device_tensors(*roots: Any) -> list[Any]:
    """Those among the roots' attributes, items, closures and the globals that they name."""
    found, seen, waiting = [], set(), [(root, 0) for root in roots]
    for value, depth in waiting:
        if id(value) in seen or depth > DEEPEST:
            continue
        seen.add(id(value))
        if not issubclass(type(value), paddle.Tensor):
            parts = _parts(value)
            if len(parts) <= SHORT or _leads_to_a_tensor(parts[0]):
                waiting += [(part, depth + 1) for part in parts]
        elif is_eager_on_device(value):
            found.append(value)
    return found


def _leads_to_a_tensor(sample: Any, depth: int = 3) -> bool:
    if issubclass(type(sample), paddle.Tensor):
        return True
    return depth > 0 and any(_leads_to_a_tensor(part, depth - 1) for part in _parts(sample)[:SHORT])


@fix.around("paddle.io.dataloader.dataloader_iter._DataLoaderIterMultiProcess._init_workers")
def _start_workers(original: Original, self: Any) -> None:
    tensors = _device_tensors(self._dataset, self._collate_fn)
    _starting.copies = [(each, each._copy_to(paddle.CPUPlace(), True)) for each in tensors]
    try:
        original(self)
    finally:
        del _starting.copies


@fix.around("paddle.io.dataloader.worker._worker_loop")
def _work(original: Original, *args: Any, **kwargs: Any) -> None:
    kept = []  # only the parent may free the device's memory
    for tensor, copy in getattr(_starting, "copies", ()):
        kept.append(core.DenseTensor())
        kept[-1]._share_data_with(tensor.get_tensor())
        tensor.get_tensor()._share_data_with(copy.get_tensor())
    _starting.kept = kept
    paddle.set_device("cpu")
    original(*args, **kwargs)


@fix.probe
def _is_needed() -> bool:
    program = """
        import paddle
        dataset = paddle.io.TensorDataset([paddle.ones([1, 1])])
        print("read", len(list(paddle.io.DataLoader(dataset, num_workers=1))))
    """
    return "read 1" not in output_of(program, NVGPU_COMPAT="0")
