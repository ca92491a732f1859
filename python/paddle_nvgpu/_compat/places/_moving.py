"""A copy to another place that autograd follows."""

from __future__ import annotations

import functools
from typing import Any

import paddle
from paddle import _C_ops


def is_tracked(tensor: Any) -> bool:
    return bool(not tensor.stop_gradient and paddle.is_grad_enabled() and tensor.is_dense())


def relocate(tensor: Any, place: Any, blocking: bool = True) -> None:
    """Moves the tensor itself, unseen by autograd."""
    copy = tensor._copy_to(place, blocking)
    tensor.get_tensor()._share_data_with(copy.get_tensor())


def _send_back(origin: Any, gradient: Any) -> None:
    """Paddle would refuse a hook that returned a tensor on another place."""
    if gradient is not None and gradient.is_dense() and not gradient.place._equals(origin):
        relocate(gradient, origin)


def moved(tensor: Any, place: Any, blocking: bool = True) -> Any:
    if tensor.place._equals(place):
        return tensor
    if not is_tracked(tensor):
        return tensor._copy_to(place, blocking)
    # Two ops that change nothing carry the gradient. A PyLayer would crash in a second backward.
    with paddle.amp.auto_cast(enable=False):
        here = _C_ops.reshape(tensor, tensor.shape)
        there = _C_ops.assign(here)
    here._register_grad_hook(functools.partial(_send_back, tensor.place))
    relocate(there, place, blocking)
    return there
