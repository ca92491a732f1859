"""Keeps gradients right when `saved_tensors_hooks` move a saved tensor, as offloading does.

Paddle takes only the memory of what `unpack` returns, and reads it with the old strides and offset.
So where a view was saved, `pack` gets a dense copy, and what comes back is laid out like the view.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import paddle

from paddle_nvgpu._compat._placement import dense_copy, is_eager_on_device
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

Hook = Callable[[Any], Any]


@dataclass(frozen=True)
class Rearranged:
    """Not a tuple, whose members a PyLayer would unpack one by one."""

    packed: Any
    strides: list[int]
    offset_bytes: int
    place: Any


def _pack(hook: Hook, saved: Any) -> Any:
    if not (is_eager_on_device(saved) and saved.size):
        return hook(saved)
    # A parameter may lie gigabytes into a fused buffer, all of which `_unpack` would allocate.
    if saved.is_contiguous() and (saved._offset() == 0 or saved.persistable):
        return hook(saved)
    return Rearranged(hook(dense_copy(saved)), saved.strides, saved._offset(), saved.place)


def _unpack(hook: Hook, packed: Any) -> Any:
    if not isinstance(packed, Rearranged):
        return hook(packed)
    values = hook(packed.packed)
    reaches = [(size - 1) * step for size, step in zip(values.shape, packed.strides, strict=True)]
    last = packed.offset_bytes // values.element_size() + sum(max(reach, 0) for reach in reaches)
    memory = paddle._C_ops.empty([last + 1], values.dtype, packed.place)
    restored = memory.as_strided(values.shape, packed.strides, packed.offset_bytes)
    restored.copy_(values.detach(), False)
    return restored


@fix.around("paddle.base.core.eager.register_saved_tensors_hooks")
def _register(original: Callable[[Hook, Hook], None], pack: Hook, unpack: Hook) -> None:
    original(lambda saved: _pack(pack, saved), lambda packed: _unpack(unpack, packed))


@fix.probe
def _is_needed() -> bool:
    x = paddle.arange(6.0).reshape([2, 3]).requires_grad_()
    with paddle.autograd.saved_tensors_hooks(dense_copy, lambda saved: saved):
        squares = x.T.square()
    return not paddle.grad(squares.sum(), x)[0].equal_all(2 * x).item()
