"""Lets `target.copy_(source)` cross between the host and a GPU when either is a strided view.

Paddle runs the strided copy on the source's place alone, which cannot reach the target's memory.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _places
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


def _needs_moving(target: paddle.Tensor, source: Any) -> bool:
    return (
        isinstance(source, paddle.Tensor)
        and not (target.is_contiguous() and source.is_contiguous())
        and target._is_initialized()
        and not source.place._equals(target.place)
        and (_places.is_ours(source.place) or _places.is_ours(target.place))
    )


@fix.around("paddle.Tensor.copy_")
def _copy(
    original: Callable[..., Any], self: paddle.Tensor, other: Any, *args: Any, **kwargs: Any
) -> Any:
    if _needs_moving(self, other):
        other = other.contiguous()._copy_to(self.place, True)
    return original(self, other, *args, **kwargs)


@fix.probe
def _is_needed() -> bool:
    target = paddle.ones([2, 2]).cpu()
    return raises(lambda: target.copy_(paddle.ones([2, 2]).T), "is not on the device")
