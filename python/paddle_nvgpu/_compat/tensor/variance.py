"""Makes `var` and `std` one kernel, which Paddle does only in CUDA builds.

Its formula for other builds takes a dozen ops, waits for the device and overflows in float16.
It also squares complex numbers without their conjugates, and gives `std` of equal numbers a
gradient of NaN.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import paddle
from paddle import _C_ops
from paddle.utils.decorator_utils import ParamAliasDecorator

from paddle_nvgpu._compat._placement import is_autocast_on
from paddle_nvgpu._compat._probing import kernels_run
from paddle_nvgpu._compat.formulas import _tools
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.SPEED)

Original = Callable[..., Any]

# From this many elements on, passes over memory cost more than a PyLayer does.
LARGE = 2**20


class _Variance(paddle.autograd.PyLayer):
    """Six passes over memory with its gradient, where plain ops would take sixteen."""

    @staticmethod
    def forward(context: Any, x: Any, axes: list[int], correction: float) -> Any:
        context.save_for_backward(x, x - x.mean(axes, keepdim=True))
        variance = _C_ops.var(x, axes, True, correction != 0, correction)
        context.axes, context.factor = axes, 2 / (x.size // variance.size - correction)
        return variance

    @staticmethod
    def backward(context: Any, dout: Any) -> Any:
        x, gaps = context.saved_tensor()
        if paddle.is_grad_enabled():  # adds zeros, through which a second derivative flows
            change = x - x.detach()
            gaps = gaps.detach() + change - change.mean(context.axes, keepdim=True)
        return gaps * (dout * context.factor)


def _spread(x: Any, axis: Any, keepdim: bool, correction: float, root: bool) -> Any:
    """None for the cases that are left to Paddle, with its errors and warnings."""
    if not (_tools.is_ours(x) and x.dtype in _tools.FLOATS + _tools.COMPLEXES and 0 not in x.shape):
        return None
    axes = [] if axis is None else list(axis) if isinstance(axis, list | tuple) else [axis]
    if not all(isinstance(each, int) and -x.ndim <= each < x.ndim for each in axes):
        return None
    sizes = [x.shape[each] for each in axes] or x.shape
    count = None if -1 in sizes else math.prod(sizes)
    if (count and count <= correction) or len({each % x.ndim for each in axes}) < len(axes):
        return None

    # The kernels have no second derivative, and autocast would narrow their input.
    is_real = x.dtype in _tools.FLOATS
    has_kernel = is_real and paddle.in_dynamic_mode() and not is_autocast_on()
    if has_kernel and not _tools.records_gradient(x):
        kernel = _C_ops.std if root else _C_ops.var
        return kernel(x, axes, keepdim, correction != 0, float(correction))
    wide = x.astype("float32") if x.dtype in _tools.HALVES else x
    if has_kernel and x.size >= LARGE:
        variance = _Variance.apply(wide, axes, float(correction))
        variance = variance if keepdim else variance.squeeze(axes or None)
        return (_tools.root(variance) if root else variance).astype(x.dtype)
    gaps = wide - wide.mean(axes, keepdim=True)
    squares = (gaps if is_real else gaps.abs()).square().sum(axes, keepdim=keepdim)
    if count:
        variance = squares / float(count - correction)
    else:
        each = (paddle.numel(x) // paddle.numel(squares)).astype(squares.dtype)
        variance = squares / (each - correction).clip(min=0)
    result = _tools.root(variance) if root else variance
    return result.astype(x.dtype) if is_real else result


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
