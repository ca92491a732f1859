"""For fixes that must hold a change back after a recorded fault, without waiting to learn of it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import paddle

from paddle_nvgpu import _backend, _places


def unless_faulted(model: Any, *, keeps_values: bool) -> Any:
    """The model's values or ones, but zeros while a fault is waiting to be raised.

    None unless the model is a plain tensor on our device.
    """
    result = paddle.Tensor()
    return result if _backend.native().unless_faulted(model, keeps_values, result) else None


def all_clear(place: Any) -> Any:
    """A 0-d bool, which is false while a fault is waiting to be raised.

    An optimizer's state on the CPU follows the current device.
    """
    device = place if _places.is_ours(place) else _places.place_of()
    return unless_faulted(paddle._C_ops.empty([], paddle.bool, device), keeps_values=False)


@contextlib.contextmanager
def undone_after_a_fault(*tensors: Any) -> Iterator[None]:
    """Gives the tensors their present values back, if a fault is waiting when the block ends."""
    before = [tensor.detach().clone() for tensor in tensors]
    yield
    with paddle.no_grad():
        for tensor, old in zip(tensors, before, strict=True):
            paddle.assign(paddle.where(all_clear(tensor.place), tensor, old), tensor)
