"""Makes the result of `get_tensor` keep its tensor alive. Paddle's points at freed memory.

A DataLoader's worker meets that when it starts a batch before the last one has been sent.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

# Paddle gives the same object again for as long as it lives, so each is noted once.
_owners: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()


@fix.around("paddle.Tensor.get_tensor")
def _get_tensor(original: Callable[[Any], Any], tensor: Any) -> Any:
    storage = original(tensor)
    if storage is not None:
        _owners[storage] = tensor
    return storage


@fix.probe
def _is_needed() -> bool:
    tensor = paddle.ones([1])
    watched, _ = weakref.ref(tensor), tensor.get_tensor()
    del tensor
    return watched() is None
