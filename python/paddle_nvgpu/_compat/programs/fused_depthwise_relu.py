"""Refuses a program of the old IR whose relu was folded into a depthwise convolution.

Paddle passes that attribute only to its CUDA kernel, so ours would leave the relu out.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle_nvgpu import _places
from paddle_nvgpu._compat._probing import binary_mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

ATTRIBUTE = "fuse_relu_before_depthwise_conv"


@fix.around("paddle.base.executor._ExecutorCache._get_program_and_executor")
def _build_executor(original: Callable[..., Any], cache: Any, request: Any) -> Any:
    program, executor = original(cache, request)
    for op in (op for block in program.blocks for op in block.ops):
        if op.has_attr(ATTRIBUTE) and op.attr(ATTRIBUTE) and _places.is_ours(request.place):
            raise NotImplementedError(
                f"nvgpu {op.type}: {ATTRIBUTE} is not supported. "
                "Leave out the pass fuse_relu_depthwise_conv."
            )
    return program, executor


@fix.probe
def _is_needed() -> bool:
    return binary_mentions(ATTRIBUTE)
