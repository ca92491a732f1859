"""`paddle_nvgpu.kernel`: a user's formula or CUDA source, as a function on tensors."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from paddle_nvgpu._cuda_text import code_only

if TYPE_CHECKING:
    from paddle_nvgpu.user_kernels.base import Kernel


def kernel(
    source: str,
    inputs: Sequence[str],
    outputs: Sequence[str] | Mapping[str, str | None],
    *,
    name: str | None = None,
) -> Kernel:
    """Makes a function on Paddle tensors, which is compiled when it first meets their dtypes.

        swish = paddle_nvgpu.kernel("y = x / (1 + exp(-beta * x))", ["x", "beta"], ["y"])
        y = swish(x, 1.5)

    `source` is C++ statements that set the outputs from one element of each input, or CUDA with a
    `__global__` function whose parameters are the inputs and outputs. `name` chooses among several
    such functions, and may give template arguments. An input is a tensor or a number. An output has
    the inputs' dtype, unless `outputs` maps it to another.
    """
    from paddle_nvgpu.user_kernels.formula import Formula
    from paddle_nvgpu.user_kernels.global_function import GlobalFunction

    if re.search(r"\b__global__\b", code_only(source)):
        return GlobalFunction(source, inputs, outputs, name)
    if name is not None:
        raise ValueError(f"the source has no __global__ function, so none is named {name!r}")
    return Formula(source, inputs, outputs)
