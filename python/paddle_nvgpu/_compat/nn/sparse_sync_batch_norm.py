"""Runs the sparse `SyncBatchNorm` as the dense one on the values, which shares their statistics."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._compat._placement import runs_on_device
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)


@fix.around("paddle.sparse.nn.SyncBatchNorm.forward")
def _forward(original: Callable[..., Any], layer: Any, x: Any) -> Any:
    if not runs_on_device(x):
        return original(layer, x)
    values = paddle.nn.SyncBatchNorm.forward(layer, x.values())
    return paddle._C_ops.sparse_sparse_coo_tensor(values, x.indices(), list(x.shape))


@fix.probe
def _is_needed() -> bool:
    x = paddle.ones([1, 2, 2]).to_sparse_coo(2)
    return raises(lambda: paddle.sparse.nn.SyncBatchNorm(2)(x), "not registered")
