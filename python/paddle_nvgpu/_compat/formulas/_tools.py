"""What the formulas share. They serve eager tensors and a static graph's values alike."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import paddle

from paddle_nvgpu._compat._placement import is_eager_on_device, runs_on_device
from paddle_nvgpu._fix import Fix

F = TypeVar("F", bound=Callable[..., Any])
Original = Callable[..., Any]

TENSORS = (paddle.Tensor, paddle.pir.Value)
HALVES = (paddle.float16, paddle.bfloat16)
FLOATS = (paddle.float32, paddle.float64, *HALVES)
INTEGERS = (paddle.uint8, paddle.int8, paddle.int16, paddle.int32, paddle.int64)
COMPLEXES = (paddle.complex64, paddle.complex128)


def is_ours(value: Any) -> bool:
    if paddle.in_dynamic_mode():
        return is_eager_on_device(value)
    return isinstance(value, TENSORS) and runs_on_device(value)


def _any_is_ours(*values: Any) -> bool:
    """Looks into a distribution, whose tensors are its attributes."""
    if values and isinstance(values[0], paddle.distribution.Distribution):
        values = tuple(vars(values[0]).values())
    return any(map(is_ours, values))


def formula(fix: Fix, *targets: str) -> Callable[[F], F]:
    """The function serves in the target's place for tensors on the device.

    It returns NotImplemented to leave a call to Paddle, such as one that Paddle has an error for.
    """

    def declare(function: F) -> F:
        @fix.around(*targets)
        def choose(original: Original, *args: Any, **kwargs: Any) -> Any:
            is_for_us = _any_is_ours(*args, *kwargs.values())
            result = function(*args, **kwargs) if is_for_us else NotImplemented
            return original(*args, **kwargs) if result is NotImplemented else result

        return function

    return declare


def are_tensors(*values: Any) -> bool:
    return all(isinstance(value, TENSORS) for value in values)


def records_gradient(*tensors: Any) -> bool:
    return paddle.is_grad_enabled() and not all(tensor.stop_gradient for tensor in tensors)


def with_gradient_of(carrier: Any, value: Any) -> Any:
    """`value` exactly, with the derivatives of `carrier`, which must be finite."""
    return value.detach() + (carrier - carrier.detach())


def filled(x: Any, mask: Any, number: float) -> Any:
    """Unlike `masked_fill`, it has higher derivatives."""
    return paddle.where(mask, paddle.full_like(x, number), x)


def root(x: Any) -> Any:
    """A square root whose slope at 0 is 0, as that of a norm is."""
    if not records_gradient(x):
        return x.sqrt()
    is_zero = x == 0
    return filled(filled(x, is_zero, 1).sqrt(), is_zero, 0)


def reduced(loss: Any, reduction: str) -> Any:
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', and is {reduction!r}")
    return loss if reduction == "none" else getattr(paddle, reduction)(loss)
