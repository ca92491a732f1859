"""Lets gradients flow back through `Tensor.cpu`, `cuda` and `to`.

Paddle makes the copy a new leaf, so that what came before it gets no gradient, with no error.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _places
from paddle_nvgpu._compat._placement import runs_on_device
from paddle_nvgpu._compat.places._moving import is_tracked, moved
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT, after=["device_names"])

Original = Callable[..., Any]


def _tracked_copy(tensor: Any, place: Any, blocking: bool = True) -> Any:
    copy = moved(tensor, place, blocking)
    # `x = x.cuda()` is followed by `x.grad`, which is there if `x` had nowhere to move.
    if copy is not tensor and tensor.is_leaf:
        copy.retain_grads()
    return copy


@fix.around("paddle.Tensor.cpu")
def _cpu(original: Original, self: Any) -> Any:
    return _tracked_copy(self, paddle.CPUPlace()) if is_tracked(self) else original(self)


@fix.around("paddle.Tensor.cuda")
def _cuda(original: Original, self: Any, device_id: Any = None, blocking: bool = True) -> Any:
    if is_tracked(self):
        return _tracked_copy(self, _places.place_of(device_id), blocking)
    return original(self, device_id, blocking)


@fix.around("paddle.Tensor._to")
def _to(
    original: Original,
    self: Any,
    device: Any = None,
    dtype: Any = None,
    blocking: bool | None = None,
    copy_tensor: bool | None = None,
) -> Any:
    place = paddle.device._convert_to_place(device) if is_tracked(self) else None
    if not isinstance(place, paddle.base.core.Place) or self.place._equals(place):
        return original(self, device, dtype, blocking, copy_tensor)
    return _tracked_copy(original(self, None, dtype, blocking), place, blocking is not False)


@fix.around("paddle.pir.Value.cpu")
def _cpu_in_a_graph(original: Original, self: Any) -> Any:
    """A graph's copy has no gradient, so a value that needs one stays where it is."""
    return self if not self.stop_gradient and runs_on_device(self) else original(self)


@fix.probe
def _is_needed() -> bool:
    x = paddle.ones([1]).requires_grad_()
    (x * 2).cpu().backward()
    return x.grad is None
