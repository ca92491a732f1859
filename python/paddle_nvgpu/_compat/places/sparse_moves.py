"""Lets `cpu`, `cuda` and `to` move a sparse tensor, which Paddle would take for a dense one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.around("paddle.Tensor._copy_to")
def _copy_to(original: Callable[..., Any], self: Any, place: Any, blocking: bool) -> Any:
    if not self.is_sparse() or self.place._equals(place):
        return original(self, place, blocking)
    if self.is_sparse_coo():
        make, parts = paddle.sparse.sparse_coo_tensor, [self.indices(), self.values()]
    else:
        make, parts = paddle.sparse.sparse_csr_tensor, [self.crows(), self.cols(), self.values()]
    return make(*(original(part, place, True) for part in parts), self.shape, place=place)


@fix.probe
def _is_needed() -> bool:
    sparse, device = paddle.eye(2).cpu().to_sparse_coo(2), paddle.ones([1]).place
    try:
        return not sparse._copy_to(device, True).is_sparse()
    except (OSError, RuntimeError, ValueError):  # which one depends on the bytes that it misreads
        return True
