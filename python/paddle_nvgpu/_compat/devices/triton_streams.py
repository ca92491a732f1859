"""Keeps our ops in order with Triton's kernels, which run on CUDA's default stream.

A CUDA build of Paddle is always in order with that stream.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from paddle_nvgpu import _places
from paddle_nvgpu._backend import native
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT, after=["channels_last"])


def _triton_uses_the_default_stream() -> bool:
    """It launches on PyTorch's current stream, which it asks for before any tensor's address."""
    if "triton" not in sys.modules or "torch" not in sys.modules:
        return False
    cuda = sys.modules["torch"].cuda
    return bool(cuda.is_initialized() and cuda.current_stream().cuda_stream == 0)


@fix.rebuilds("paddle.Tensor.data_ptr")
def _following_triton(original: Callable[[Any], int]) -> Callable[[Any], int]:
    is_following = False

    def data_ptr(x: Any) -> int:
        nonlocal is_following
        if not is_following and _triton_uses_the_default_stream() and _places.is_ours(x.place):
            native().follow_default_stream()
            is_following = True
        return original(x)

    return data_ptr


@fix.probe
def _is_needed() -> bool:
    return not native().follows_default_stream(_places.stream_handle())
