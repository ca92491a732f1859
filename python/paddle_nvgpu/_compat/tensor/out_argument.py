"""Lets a function's `out` be one of its inputs, or share memory with one.

Paddle gives `out` the result's shape and dtype before the kernel runs, and so changes the input.
A kernel that is not elementwise would also read what it has just written.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._compat._placement import is_eager_on_device
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(
    __name__, Kind.FAULT, after=["exact_numbers", "half_formulas", "matrix_formulas", "variance"]
)

ELEMENTWISE = [
    "abs",
    "add",
    "bitwise_and",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "complex",
    "div",
    "eq",
    "floor_divide",
    "floor_mod",
    "ge",
    "greater",
    "greater_than",
    "le",
    "less",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "mul",
    "multiply",
    "ne",
    "polar",
    "pow",
    "sub",
    "true_divide",
    "where",
    "exp",
    "expm1",
    "log",
    "log10",
    "log1p",
    "log2",
]
OTHERS = [
    "all",
    "amax",
    "amin",
    "any",
    "bmm",
    "bucketize",
    "cat",
    "cumprod",
    "cumsum",
    "dot",
    "gather",
    "index_add",
    "index_select",
    "logsumexp",
    "masked_select",
    "matmul",
    "mean",
    "median",
    "msort",
    "multinomial",
    "nonzero",
    "norm",
    "prod",
    "quantile",
    "scatter",
    "searchsorted",
    "softmax",
    "stack",
    "sum",
    "take_along_axis",
    "topk",
    "tril",
    "triu",
    "var",
    "nn.functional.softmax",
    "linalg.solve",
    "linalg.svd",
    "linalg.vector_norm",
    "compat.max",
    "compat.median",
    "compat.min",
    "compat.nanmedian",
    "compat.slogdet",
    "compat.sort",
]


def _copy(x: Any) -> Any:
    return x.clone()


def _alias(x: Any) -> Any:
    """An elementwise kernel minds overlap itself, but a gradient may need the old values."""
    return x.clone() if paddle.is_grad_enabled() and not x.stop_gradient else x.unsqueeze(0)[0]


def _keeping_inputs_apart(original: Callable[..., Any], apart: Callable[[Any], Any]) -> Any:
    def separated(value: Any, outs: list[Any]) -> Any:
        if type(value) in (list, tuple):
            return type(value)(separated(each, outs) for each in value)
        is_written = is_eager_on_device(value) and any(map(value._is_shared_buffer_with, outs))
        return apart(value) if is_written else value

    def run(*args: Any, **kwargs: Any) -> Any:
        if not kwargs or (out := kwargs.get("out")) is None:
            return original(*args, **kwargs)
        outs = list(filter(is_eager_on_device, out if isinstance(out, list | tuple) else [out]))
        kwargs = {name: out if name == "out" else separated(v, outs) for name, v in kwargs.items()}
        return original(*separated(args, outs), **kwargs)

    return run


@fix.rebuilds(*(f"paddle.{name}" for name in ELEMENTWISE))
def _elementwise(original: Callable[..., Any]) -> Any:
    return _keeping_inputs_apart(original, _alias)


@fix.rebuilds(*(f"paddle.{name}" for name in OTHERS))
def _other(original: Callable[..., Any]) -> Any:
    return _keeping_inputs_apart(original, _copy)


@fix.probe
def _is_needed() -> bool:
    x = paddle.ones([3, 3])
    return raises(lambda: paddle.mean(x, 1, out=x), "axis")
