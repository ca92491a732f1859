"""Keeps `logaddexp`, `hypot`, `gammainc`, `ldexp`, `frexp`, `sinc`, `sgn` and `lcm` right at the
ends of their ranges, where Paddle's formulas overflow, cancel or mistake a NaN.
"""

from __future__ import annotations

import math
from typing import Any

import paddle
from paddle import _C_ops
from paddle.utils.decorator_utils import param_two_alias

from paddle_nvgpu._compat.formulas._tools import (
    COMPLEXES,
    FLOATS,
    Original,
    are_tensors,
    filled,
    formula,
    is_ours,
    records_gradient,
    root,
    with_gradient_of,
)
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

# The power of two at which each type overflows.
RANGE = {paddle.float32: 128, paddle.float64: 1024}
# Below this angle the slope of sin(t) / t cancels, and so many terms of its series are exact.
SMALL_ANGLE, SINC_TERMS = 0.25, 5


def _are_real(*values: Any) -> bool:
    return are_tensors(*values) and not any(each.dtype in COMPLEXES for each in values)


def _as_floats(x: Any, y: Any) -> tuple[Any, Any]:
    dtype = x.dtype if x.dtype == y.dtype else (x + y).dtype
    dtype = dtype if dtype in FLOATS else paddle.float32
    return x.astype(dtype), y.astype(dtype)


@formula(fix, "paddle.logaddexp")
def _logaddexp(x: Any, y: Any, name: str | None = None) -> Any:
    if not _are_real(x, y):
        return NotImplemented
    x, y = _as_floats(x, y)
    is_first = x >= y
    larger, smaller = paddle.where(is_first, x, y), paddle.where(is_first, y, x)
    gap = filled(smaller - larger, (x == y) & larger.isinf(), 0)
    return larger + gap.exp().log1p()


@formula(fix, "paddle.hypot")
def _hypot(x: Any, y: Any, name: str | None = None) -> Any:
    if not _are_real(x, y):
        return NotImplemented
    x, y = _as_floats(x, y)
    dtype = x.dtype
    if dtype not in RANGE:
        x, y = x.astype("float32"), y.astype("float32")
    if paddle.in_dynamic_mode() and not records_gradient(x, y):
        return paddle.complex(x, y).abs().astype(dtype)
    # This has higher derivatives, and exports without complex numbers. Powers of two scale exactly.
    larger = paddle.maximum(x.detach().abs(), y.detach().abs())
    unit = paddle.ones_like(larger)
    for sign, is_beyond in (1, paddle.greater_than), (-1, paddle.less_than):
        limit = paddle.full_like(larger, 2.0 ** (sign * RANGE[x.dtype] * 3 // 8))
        unit = filled(unit, is_beyond(larger, limit), 2.0 ** (sign * RANGE[x.dtype] * 11 // 16))
    length = root((x / unit).square() + (y / unit).square()) * unit
    return filled(length, x.isinf() | y.isinf(), math.inf).astype(dtype)


@formula(fix, "paddle.gammainc")
def _gammainc(x: Any, y: Any, name: str | None = None) -> Any:
    if not are_tensors(x, y):
        return NotImplemented
    rough = 1 - paddle.gammaincc(x, y)
    # For two negative arguments our kernel gives -P. Any other, in an exported model, gives 1.
    negated = _C_ops.gammaincc(-x.detach(), -y.detach())
    exact = paddle.where(negated <= 0, negated.abs(), rough)
    return with_gradient_of(rough, exact) if records_gradient(rough) else exact


def _times_two_to(x: Any, power: Any) -> Any:
    """In three steps, since the power alone may be out of range when the result is not."""
    far = 2.5 * RANGE[x.dtype]
    power = power.clip(-far, far)
    two, third = paddle.full_like(power, 2), (power.detach() / 3).trunc()
    step = two**third
    return x * two ** (power - 2 * third) * step * step


@formula(fix, "paddle.ldexp")
def _ldexp(x: Any, y: Any, name: str | None = None) -> Any:
    if not _are_real(x, y):
        return NotImplemented
    if paddle.float64 in (x.dtype, y.dtype) or paddle.get_default_dtype() == "float64":
        return _times_two_to(x.astype("float64"), y.astype("float64"))
    result = _times_two_to(x.astype("float32"), y.astype("float32"))
    return result.astype(paddle.get_default_dtype())


@formula(fix, "paddle.frexp")
def _frexp(x: Any, name: str | None = None) -> Any:
    if x.dtype not in RANGE:
        return NotImplemented
    size = x.detach().abs()
    size = filled(size, (size == 0) | ~size.isfinite(), 0.5)
    power = size.log2().floor() + 1
    # The logarithm is rounded, so beside a power of two this may be one off.
    size = _times_two_to(size, -power)
    power = power + (size >= 1).astype(x.dtype) - (size < 0.5).astype(x.dtype)
    return _times_two_to(x, -power), power


@formula(fix, "paddle.sinc")
def _sinc(x: Any, name: str | None = None) -> Any:
    if not are_tensors(x) or x.dtype not in FLOATS:
        return NotImplemented
    angle = x * math.pi
    if not records_gradient(x):
        return filled(angle.sin() / angle, x == 0, 1)
    is_small = angle.abs() < SMALL_ANGLE
    square, large = filled(angle, ~is_small, 0).square(), filled(angle, is_small, 1)
    series = paddle.ones_like(x)
    for k in range(SINC_TERMS, 0, -1):
        series = 1 - series * square / (2 * k * (2 * k + 1))
    return paddle.where(is_small, series, large.sin() / large)


@formula(fix, "paddle.sgn")
def _sgn(x: Any, name: str | None = None) -> Any:
    if x.dtype not in COMPLEXES:
        return NotImplemented
    size = x.abs()
    size = filled(size, size == 0, math.inf)
    return paddle.complex(paddle.real(x) / size, paddle.imag(x) / size)


@formula(fix, "paddle.lcm")
@param_two_alias(["x", "input"], ["y", "other"])
def _lcm(x: Any, y: Any, name: str | None = None) -> Any:
    divisor = paddle.gcd(x, y)
    return (x // filled(divisor, divisor == 0, 1) * y).abs()


@fix.rebuilds(*(f"paddle.{name}_" for name in ("hypot", "gammainc", "ldexp", "sinc", "lcm")))
def _in_place(original: Original) -> Original:
    name = original.__name__.removesuffix("_")

    def assign(*args: Any, **kwargs: Any) -> Any:
        x: Any = args[0] if args else kwargs.get("x", kwargs.get("input"))
        if not (paddle.in_dynamic_mode() and is_ours(x)):
            return original(*args, **kwargs)
        options = {key: value for key, value in kwargs.items() if key not in ("x", "input")}
        # A gradient needs the values that are about to be overwritten.
        result = getattr(paddle, name)(x.clone(), *args[1:], **options)
        if result.shape != x.shape:
            shapes = list(result.shape), list(x.shape)
            raise ValueError(f"{name}_: a result of shape {shapes[0]} does not fit {shapes[1]}")
        if x.dtype != result.dtype and (name == "ldexp" or x.dtype not in FLOATS):
            x.cast_(result.dtype)
        x[...] = result.astype(x.dtype)
        return x

    return assign


@fix.probe
def _is_needed() -> bool:
    x = paddle.full([], 1e30)
    return bool(paddle.hypot(x, x).isinf() or paddle.logaddexp(x * x, x * x).isnan())
