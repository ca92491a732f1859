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
Value = bool | int | str

OBEYED = {
    "FLAGS_conv_workspace_size_limit": 512,
    "FLAGS_cublas_allow_tf32": False,
    "FLAGS_cudnn_allow_tf32": True,
    "FLAGS_cudnn_deterministic": False,
    "FLAGS_cudnn_exhaustive_search": False,
}
# Paddle's Python and applications choose among attention ops by the first. The rest concern
# kernels, allocators and a compiler of Paddle's own, which the plugin does not use.
KEPT: dict[str, Value] = {
    "FLAGS_flash_attn_version": 2,
    "FLAGS_allow_cinn_ops": "",
    "FLAGS_batch_norm_use_miopen": False,
    "FLAGS_benchmark_nccl": False,
    "FLAGS_check_kernel_launch": False,
    "FLAGS_cinn_compile_thread_num": -1,
    "FLAGS_cinn_input_dynamic_dim_spec_file": "",
    "FLAGS_cinn_specify_input_dynamic_dim": False,
    "FLAGS_conv2d_disable_cudnn": False,
    "FLAGS_conv3d_disable_cudnn": False,
    "FLAGS_cublaslt_exhaustive_search_times": 0,
    "FLAGS_cuda_memory_async_pool_release_threshold": 2**64 - 1,
    "FLAGS_cudnn_batchnorm_spatial_persistent": False,
    "FLAGS_cudnn_cache_saturation_count": 1,
    "FLAGS_cudnn_exhaustive_search_times": -1,
    "FLAGS_deny_cinn_ops": "",
    "FLAGS_embedding_deterministic": 0,
    "FLAGS_enable_cinn_compile_cache": True,
    "FLAGS_enable_cublas_tensor_op_math": False,
    "FLAGS_enable_cudnn_frontend": False,
    "FLAGS_enable_gpu_memory_usage_log": False,
    "FLAGS_enable_gpu_memory_usage_log_mb": True,
    "FLAGS_gemm_use_half_precision_compute_type": False,
    "FLAGS_nccl_blocking_wait": False,
    "FLAGS_selected_gpus": "",
    "FLAGS_sync_nccl_allreduce": True,
    "FLAGS_use_cinn": False,
    "FLAGS_use_fast_math": False,
}
DEFAULTS: dict[str, Value] = {**OBEYED, **KEPT}


def _value(name: str) -> Value:
    default = DEFAULTS[name]
    if isinstance(default, bool):
        return bool(_backend.native().environment_flag(name, default))
    return type(default)(os.environ.get(name) or default)


@fix.around("paddle.set_flags")
def _set_flags(original: Original, flags: Any) -> Any:
    if not isinstance(flags, dict):
        return original(flags)
    for name, value in flags.items():
        if name not in DEFAULTS:
            original({name: value})
        elif isinstance(value, str) and isinstance(DEFAULTS[name], str):
            os.environ[name] = value
        elif isinstance(value, int) and isinstance(DEFAULTS[name], int):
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
