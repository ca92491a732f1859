"""Makes the `expand` calls in take_along_axis and put_along_axis free.

Paddle expands both inputs even when they already have the right shape, and those copies cost more
than the op. A view serves as well, except that a backward pass would see later writes to it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _backend
from paddle_nvgpu._compat._probing import kernels_run
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.SPEED)


def _records_gradient(arguments: tuple[Any, ...]) -> bool:
    return paddle.is_grad_enabled() and any(
        isinstance(argument, paddle.Tensor) and not argument.stop_gradient for argument in arguments
    )


@fix.around(
    "paddle.take_along_axis", "paddle.put_along_axis", "paddle.tensor.manipulation.put_along_axis_"
)
def _borrowing(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if not paddle.in_dynamic_mode() or _records_gradient((*args, *kwargs.values())):
        return original(*args, **kwargs)
    let_expand_borrow = _backend.native().let_expand_borrow
    previous = let_expand_borrow(True)
    try:
        return original(*args, **kwargs)
    finally:
        let_expand_borrow(previous)


@fix.probe
def _is_needed() -> bool:
    x, index = paddle.ones([2, 2]), paddle.zeros([2, 2], "int64")
    return "expand" in kernels_run(lambda: paddle.take_along_axis(x, index, 1))
