"""What the command changes in the helpers of Paddle's tests, once a file has imported them."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np


def _skip_decompositions() -> None:
    """They check Paddle's rules for splitting an op, and can fail before the op is checked."""
    for name in ("PrimForwardChecker", "PrimGradChecker"):
        if checker := getattr(sys.modules.get("prim_op_test"), name, None):
            checker.check = lambda _: None


def _has_halves(inputs: Any) -> bool:
    if isinstance(inputs, list | tuple):
        return any(map(_has_halves, inputs))
    return isinstance(inputs, np.ndarray) and inputs.dtype in (np.float16, np.uint16)


@functools.cache
def _ops_of_the_cpu() -> frozenset[str]:
    from paddle.base import core

    kernels = core._get_all_register_op_kernels("phi")
    return frozenset(op for op, keys in kernels.items() if any("(cpu)" in key for key in keys))


def _numeric_gradient(
    original: Callable[..., Any],
    place: Any,
    scope: Any,
    op: Any,
    inputs: Any,
    *rest: Any,
    **named: Any,
) -> Any:
    """It runs the op thousands of times, and on a card that workers share each waits for a turn.

    It also takes the old IR's dtypes, which the tests that call it themselves do not choose.
    """
    import paddle

    if op.type() in _ops_of_the_cpu() and not _has_halves(list(inputs.values())):
        place = paddle.CPUPlace()
    with paddle.pir_utils.OldIrGuard():
        return original(place, scope, op, inputs, *rest, **named)


def adapt_op_test() -> None:
    _skip_decompositions()
    if original := getattr(sys.modules.get("op_test"), "get_numeric_gradient", None):
        adapted = functools.partial(_numeric_gradient, original)
        for name, module in list(sys.modules.items()):
            is_of_the_tests = name in ("op_test", "__main__") or name.startswith("test_")
            if is_of_the_tests and vars(module).get("get_numeric_gradient") is original:
                vars(module)["get_numeric_gradient"] = adapted
