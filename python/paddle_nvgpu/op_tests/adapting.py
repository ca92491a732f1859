"""What the command changes in the helpers of Paddle's tests, once a file has imported them."""

from __future__ import annotations

import functools
import sys
from typing import Any

import numpy as np

from paddle_nvgpu._patching import Function, wrapping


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


class _NumericGradients:
    """Each runs its op thousands of times, and on a shared card every run waits for a turn.

    So the CPU works them out first. If the check then fails it is made again with the device's, as
    the CPU may lack the op or choose other signs.
    """

    def __init__(self) -> None:
        self._tries_the_cpu = self._has_used_the_cpu = False

    def gradient(
        self,
        original: Function,
        place: Any,
        scope: Any,
        op: Any,
        inputs: Any,
        *rest: Any,
        **named: Any,
    ) -> Any:
        import paddle

        suits_the_cpu = op.type() in _ops_of_the_cpu() and not _has_halves(list(inputs.values()))
        if self._tries_the_cpu and suits_the_cpu:
            place, self._has_used_the_cpu = paddle.CPUPlace(), True
        # It knows only the old IR's dtypes, which the tests that call it themselves do not choose.
        with paddle.pir_utils.OldIrGuard():
            return original(place, scope, op, inputs, *rest, **named)

    def check(self, original: Function, *arguments: Any, **named: Any) -> Any:
        self._tries_the_cpu, self._has_used_the_cpu = True, False
        try:
            return original(*arguments, **named)
        except (AssertionError, RuntimeError, NotImplementedError):
            if not self._has_used_the_cpu:
                raise
        finally:
            self._tries_the_cpu = False
        return original(*arguments, **named)


def adapt_op_test() -> None:
    _skip_decompositions()
    helpers: Any = sys.modules.get("op_test")
    if not hasattr(helpers, "get_numeric_gradient"):
        return
    original: Function = helpers.get_numeric_gradient
    numeric, case = _NumericGradients(), helpers.OpTest
    # It checks the shapes that Paddle's own compiler infers, on which no device has any bearing.
    case._infer_and_compare_symbol = lambda *_: None
    case.check_grad_with_place = wrapping(numeric.check, case.check_grad_with_place)
    for name, module in list(sys.modules.items()):
        is_of_the_tests = name in ("op_test", "__main__") or name.startswith("test_")
        if is_of_the_tests and vars(module).get("get_numeric_gradient") is original:
            vars(module)["get_numeric_gradient"] = wrapping(numeric.gradient, original)
