"""The ops that make a constant."""

from __future__ import annotations

import numpy as np

from paddle_nvgpu.compiler.lowering.site import Site, Unsupported, rule
from paddle_nvgpu.compiler.nodes import Constant, Node
from paddle_nvgpu.compiler.source import PARAMETER, Array


def rounded(values: Array, dtype: str) -> Array:
    """NumPy has no bfloat16, so those stay in float32."""
    with np.errstate(over="ignore", invalid="ignore"):
        if dtype != "bfloat16":
            return values.astype(dtype)
        bits = np.array(values, np.float32, ndmin=1).view(np.uint32)
        nearest = ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16 << 16).view(np.float32)
        return np.where(np.isnan(values), np.float32("nan"), nearest.reshape(values.shape))


@rule(PARAMETER)
def _parameter(site: Site) -> Node:
    source, op = site.source, site.op
    if (stored := source.stored_type(op)) is None or site.like.dtype != stored.dtype:
        raise Unsupported("it may change")
    return Constant(*stored, [], op.position, lambda: source.load(op, stored))


@rule("full")
def _full(site: Site) -> Node:
    like, shape, value = site.like, tuple(site.setting("shape")), site.setting("value")
    if like.dtype in ("", "other") or min(shape, default=0) < 0 or isinstance(value, str):
        raise Unsupported("it is no plain number")
    element = rounded(np.array(value), like.dtype)
    return Constant(like.dtype, shape, [], like.position, lambda: np.broadcast_to(element, shape))


@rule("full_int_array")
def _full_int_array(site: Site) -> Node:
    values = np.array(site.setting("value"), np.int64)
    return Constant(site.like.dtype, values.shape, [], site.op.position, lambda: values)
