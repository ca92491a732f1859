"""Computes in float32 the functions that Paddle writes in Python, and rounds their results once.

Step by step in a half type they overflow, lose their epsilon or miscount, and
some refuse such a type although every kernel that they call takes it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._compat._placement import is_autocast_on
from paddle_nvgpu._compat.formulas._tools import FLOATS, HALVES, TENSORS, is_ours
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(
    __name__,
    Kind.FAULT,
    after=["elementwise_formulas", "loss_formulas", "matrix_formulas", "statistics_formulas"],
)

FORMULAS = {
    "paddle": (
        *("cumulative_trapezoid", "frac", "frexp", "logaddexp", "nanmean"),
        *("nanquantile", "quantile", "sinc", "trapezoid"),
    ),
    "paddle.compat": ("max", "min"),
    "paddle.linalg": ("corrcoef", "cov", "matrix_exp"),
    "paddle.nn.functional": ("cosine_similarity", "local_response_norm"),
}


def _is_half(value: Any) -> bool:
    return isinstance(value, TENSORS) and value.dtype in HALVES


def _widened(value: Any) -> Any:
    return value.astype("float32") if _is_half(value) else value


def _rounded(result: Any, dtype: paddle.dtype) -> Any:
    if isinstance(result, tuple):
        return getattr(result, "_make", tuple)(_rounded(each, dtype) for each in result)
    return result.astype(dtype) if result.dtype == paddle.float32 else result


def _half_type_of(arguments: tuple[Any, ...]) -> paddle.dtype | None:
    """None if there is none, or if Paddle's promotion or autocast is to choose the result's."""
    halves = [each for each in arguments if _is_half(each)]
    if not halves or not is_ours(halves[0]) or is_autocast_on():
        return None
    dtypes = {each.dtype for each in arguments if isinstance(each, TENSORS)} & set(FLOATS)
    return dtypes.pop() if len(dtypes) == 1 else None


@fix.around(*(f"{module}.{name}" for module, names in FORMULAS.items() for name in names))
def _in_float32(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    dtype = _half_type_of((*args, *kwargs.values()))
    if dtype is None or kwargs.get("out") is not None:
        return original(*args, **kwargs)
    options = {name: _widened(value) for name, value in kwargs.items()}
    return _rounded(original(*map(_widened, args), **options), dtype)


@fix.around("paddle.nn.functional.normalize")
def _normalize(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Its epsilon is 0 in float16, but bfloat16 holds it. A fifth argument is `out`."""
    if 0 < len(args) < 5 and _is_half(args[0]) and args[0].dtype == paddle.float16:
        return _in_float32(original, *args, **kwargs)
    return original(*args, **kwargs)


@fix.around("paddle.nan_to_num")
def _within_its_range(
    original: Callable[..., Any],
    x: Any,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
    name: str | None = None,
) -> Any:
    """`nan_to_num`, whose limits depend on the dtype."""
    if not (_is_half(x) and is_ours(x)):
        return original(x, nan, posinf, neginf, name)
    largest = paddle.finfo(x.dtype).max
    limits = (largest if posinf is None else posinf, -largest if neginf is None else neginf)
    return original(_widened(x), nan, *limits, name).astype(x.dtype)


@fix.probe
def _is_needed() -> bool:
    x = paddle.full([], 300, "float16")
    return bool(paddle.hypot(x, x).isinf())
