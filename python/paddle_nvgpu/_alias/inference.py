"""The GPU settings of `paddle.inference.Config`."""

from __future__ import annotations

import warnings
import weakref
from typing import Any

from paddle.inference import Config, PrecisionType

from paddle_nvgpu import _places
from paddle_nvgpu._backend import DEVICE

_gpu_of: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()


def _enable_use_gpu(
    config: Any,
    memory_pool_init_size_mb: int,
    device_id: int = 0,
    precision_mode: Any = PrecisionType.Float32,
) -> None:
    """The pool grows as it is needed, so its first size is ignored."""
    _gpu_of[config] = _places.index_of(device_id)
    config.enable_custom_device(DEVICE, _gpu_of[config], precision_mode)


def _enable_tensorrt_engine(config: Any, *args: Any, **kwargs: Any) -> None:
    warnings.warn("nvgpu has no TensorRT, so the model runs without it", stacklevel=2)


def apply() -> None:
    Config.enable_use_gpu = _enable_use_gpu
    Config.use_gpu = lambda config: config in _gpu_of
    Config.gpu_device_id = lambda config: _gpu_of.get(config, 0)
    Config.enable_tensorrt_engine = _enable_tensorrt_engine
