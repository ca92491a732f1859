"""Lets `set_flags` and `get_flags` take the flags that only a CUDA build of Paddle defines.

They are kept in the environment, where the kernels read them and child processes find them.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _backend
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)


Original = Callable[..., Any]

OBEYED = {
    "FLAGS_conv_workspace_size_limit": 512,
    "FLAGS_cublas_allow_tf32": False,
    "FLAGS_cudnn_allow_tf32": True,
    "FLAGS_cudnn_deterministic": False,
    "FLAGS_cudnn_exhaustive_search": False,
}
# These choose between kernels of Paddle's own, which the plugin does not use.
IGNORED = {
    "FLAGS_conv2d_disable_cudnn": False,
    "FLAGS_cublaslt_exhaustive_search_times": 0,
    "FLAGS_cudnn_batchnorm_spatial_persistent": False,
    "FLAGS_cudnn_exhaustive_search_times": -1,
    "FLAGS_embedding_deterministic": 0,
    "FLAGS_enable_cublas_tensor_op_math": False,
    "FLAGS_gemm_use_half_precision_compute_type": False,
    "FLAGS_sync_nccl_allreduce": True,
    "FLAGS_use_fast_math": False,
}
DEFAULTS: dict[str, bool | int] = {**OBEYED, **IGNORED}


def _value(name: str) -> bool | int:
    if isinstance(DEFAULTS[name], bool):
        return bool(_backend.native().environment_flag(name, DEFAULTS[name]))
    return int(os.environ.get(name) or DEFAULTS[name])


@fix.around("paddle.set_flags")
def _set_flags(original: Original, flags: Any) -> Any:
    if not isinstance(flags, dict):
        return original(flags)
    for name, value in flags.items():
        if name not in DEFAULTS:
            original({name: value})
        elif isinstance(value, int):
            os.environ[name] = str(int(bool(value) if isinstance(DEFAULTS[name], bool) else value))
        else:
            raise ValueError(f"{name} takes a {type(DEFAULTS[name]).__name__}, not {value!r}")
    return None


@fix.around("paddle.get_flags")
def _get_flags(original: Original, flags: Any) -> Any:
    if isinstance(flags, str) and flags in DEFAULTS:
        return {flags: _value(flags)}
    if not isinstance(flags, list | tuple):
        return original(flags)
    return {name: _value(name) if name in DEFAULTS else original(name)[name] for name in flags}


@fix.probe
def _is_needed() -> bool:
    return raises(lambda: paddle.get_flags("FLAGS_cudnn_allow_tf32"), "FLAGS_cudnn_allow_tf32")
