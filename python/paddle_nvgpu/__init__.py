"""Run the stock PaddlePaddle wheel on NVIDIA GPUs: ``paddle.set_device("nvgpu")``."""

from paddle_nvgpu._alias import alias_gpu
from paddle_nvgpu._fallbacks import FallbackWarning, fallbacks
from paddle_nvgpu.compiler.hook import wait_for_kernels
from paddle_nvgpu.user_kernels import kernel

__all__ = ["FallbackWarning", "alias_gpu", "fallbacks", "kernel", "wait_for_kernels"]
