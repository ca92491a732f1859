"""Serves the GPU settings of `paddle.inference.Config`."""

from __future__ import annotations

import weakref
from typing import Any

from paddle.inference import PrecisionType

from paddle_nvgpu import _places
from paddle_nvgpu._backend import DEVICE
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)

_gpu_of: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()


@fix.defines("paddle.inference.Config.enable_use_gpu")
def _enable_use_gpu(
    config: Any,
    memory_pool_init_size_mb: int,
    device_id: int = 0,
    precision_mode: Any = PrecisionType.Float32,
) -> None:
    """The pool grows as it is needed, so its first size is ignored."""
    _gpu_of[config] = _places.index_of(device_id)
    config.enable_custom_device(DEVICE, _gpu_of[config], precision_mode)


@fix.defines("paddle.inference.Config.use_gpu")
def _use_gpu(config: Any) -> bool:
    return config in _gpu_of


@fix.defines("paddle.inference.Config.gpu_device_id")
def _gpu_device_id(config: Any) -> int:
    return _gpu_of.get(config, 0)
