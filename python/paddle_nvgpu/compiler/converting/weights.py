"""Which ops take half weights, and rounding those."""

from __future__ import annotations

import numpy as np
import paddle

from paddle_nvgpu.compiler.lowering.constants import rounded

# By their names in today's format, and then in the old one. Each has its weight second.
PRODUCTS = {
    "conv2d": ["conv2d"],
    "depthwise_conv2d": ["depthwise_conv2d"],
    "conv2d_transpose": ["conv2d_transpose"],
    "matmul": ["matmul_v2", "matmul", "mul"],
    "linear_v2": ["matmul_v2", "matmul"],
    "embedding": ["lookup_table_v2", "lookup_table"],
}


def try_narrowing(name: str, dtype: str) -> bool:
    """Rounds a variable of the current scope, unless it would overflow."""
    stored = paddle.static.global_scope().find_var(name).get_tensor()
    values = np.array(stored)
    narrow = rounded(values, dtype)
    if not np.array_equal(np.isfinite(narrow), np.isfinite(values)):
        return False
    if dtype == "bfloat16":
        narrow = (narrow.view(np.uint32) >> 16).astype(np.uint16)
    stored.set(narrow, paddle.CPUPlace())
    return True
