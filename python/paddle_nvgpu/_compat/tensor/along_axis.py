"""Makes the `expand` calls in take_along_axis and put_along_axis free.

Paddle expands both inputs even when they already have the right shape, and those copies cost more
than the op. A view serves as well, except that a backward pass would see later writes to it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _backend

NAMES = ("take_along_axis", "put_along_axis", "put_along_axis_")


def _records_gradient(arguments: tuple[Any, ...]) -> bool:
    return paddle.is_grad_enabled() and any(
        isinstance(argument, paddle.Tensor) and not argument.stop_gradient for argument in arguments
    )


def _borrowing(function: Callable[..., Any]) -> Callable[..., Any]:
    let_expand_borrow = _backend.native().let_expand_borrow

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if not paddle.in_dynamic_mode() or _records_gradient((*args, *kwargs.values())):
            return function(*args, **kwargs)
        previous = let_expand_borrow(True)
        try:
            return function(*args, **kwargs)
        finally:
            let_expand_borrow(previous)

    return wrapper


def apply() -> None:
    for name in NAMES:
        original = getattr(paddle.tensor.manipulation, name)
        replacement = _borrowing(original)
        for owner in (paddle, paddle.tensor, paddle.Tensor):
            if getattr(owner, name, None) is original:
                setattr(owner, name, replacement)
