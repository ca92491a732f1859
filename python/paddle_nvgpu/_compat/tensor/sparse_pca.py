"""Lets `sparse.pca_lowrank` run, which Paddle refuses in any build without CUDA."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import paddle

from paddle_nvgpu import _backend
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind
from paddle_nvgpu._patching import copy_of

fix = Fix(__name__, Kind.FEATURE)


class _PaddleWithCuda:
    version = SimpleNamespace(cuda=lambda: f"{_backend.cuda_release()}.0")

    def __getattr__(self, name: str) -> Any:
        return getattr(paddle, name)


@fix.around("paddle.sparse.pca_lowrank")
def _pca_lowrank(original: Callable[..., Any], x: Any, *args: Any, **kwargs: Any) -> Any:
    if isinstance(x, paddle.Tensor) and x.place.is_custom_place():
        original = copy_of(original, original.__globals__ | {"paddle": _PaddleWithCuda()})
    return original(x, *args, **kwargs)


@fix.probe
def _is_needed() -> bool:
    return raises(lambda: paddle.sparse.pca_lowrank(paddle.eye(2).to_sparse_coo(2)), "CUDA 11")
