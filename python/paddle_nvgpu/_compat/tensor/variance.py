"""Makes `var` and `std` one kernel, which Paddle does only in CUDA builds.

Its formula for other builds takes a dozen ops, waits for the device and overflows in float16.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import paddle
from paddle import _C_ops
from paddle.utils.decorator_utils import ParamAliasDecorator

from paddle_nvgpu._compat._placement import is_autocast_on, is_eager_on_device
from paddle_nvgpu._compat._probing import kernels_run
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.SPEED)

Original = Callable[..., Any]


def _spread(x: Any, axis: Any, keepdim: bool, correction: float, root: bool) -> Any:
    """None for the cases that are left to Paddle, with its errors and warnings."""
    if not (is_eager_on_device(x) and x.is_floating_point() and x.size > 0):
        return None
    axes = [] if axis is None else list(axis) if isinstance(axis, list | tuple) else [axis]
    if not all(isinstance(each, int) and -x.ndim <= each < x.ndim for each in axes):
        return None
    count = math.prod(x.shape[each] for each in axes) if axes else x.size
    if count <= correction or len({each % x.ndim for each in axes}) < len(axes):
        return None

    # The kernels have no second derivative, and autocast would narrow their input.
    if (x.stop_gradient or not paddle.is_grad_enabled()) and not is_autocast_on():
        kernel = _C_ops.std if root else _C_ops.var
        return kernel(x, axes, keepdim, correction != 0, float(correction))
    wide = x if x.dtype == paddle.float64 else x.astype("float32")
    squares = (wide - wide.mean(axes, keepdim=True)).square().sum(axes, keepdim=keepdim)
    variance = squares / float(count - correction)
    return (variance.sqrt() if root else variance).astype(x.dtype)


@fix.around("paddle.var")
@ParamAliasDecorator({"x": ["input"], "axis": ["dim"]})
def _var(
    original: Original,
    x: Any,
    axis: Any = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    correction: float = 1,
    out: Any = None,
) -> Any:
    if out is None and (unbiased is None or correction == 1):
        result = _spread(x, axis, keepdim, correction if unbiased is None else unbiased, root=False)
        if result is not None:
            return result
    return original(x, axis, unbiased, keepdim, name, correction=correction, out=out)


@fix.around("paddle.std")
def _std(
    original: Original,
    x: Any,
    axis: Any = None,
    unbiased: bool | None = True,
    keepdim: bool = False,
    name: str | None = None,
) -> Any:
    result = _spread(x, axis, keepdim, 1 if unbiased is None else unbiased, root=True)
    return original(x, axis, unbiased, keepdim, name) if result is None else result


@fix.probe
def _is_needed() -> bool:
    x = paddle.ones([2])
    return "var" not in kernels_run(x.var)
