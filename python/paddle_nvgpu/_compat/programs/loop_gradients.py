"""Refuses to differentiate a graph if Paddle would leave out the gradient of a loop.

A loop's result takes `stop_gradient` from its starting value, so a sum that starts from zeros gives
no gradient to its terms. Paddle cannot run that loop's backward pass either.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle.autograd.backward_utils import ValueSet

from paddle_nvgpu._compat._placement import runs_on_device
from paddle_nvgpu._compat.formulas._tools import COMPLEXES, FLOATS
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT, after=["assigned_values"])

# Their results owe nothing to the values of their input.
CUTTING = ("pd_op.share_data_", "pd_op.full_like")


def _results_without_gradient(block: Any) -> ValueSet:
    """A loop's body yields its condition, and then the next value of each result."""
    return ValueSet(
        [
            result
            for op in block.ops
            if op.name() == "pd_op.while"
            for result, last in zip(op.results(), _yielded(op)[1:], strict=True)
            if result.stop_gradient and not last.stop_gradient
        ]
    )


def _yielded(loop: Any) -> Any:
    return loop.as_while_op().body().ops[-1].operands_source()


def _reaches(outputs: list[Any], sources: ValueSet) -> bool:
    seen, waiting = ValueSet(), list(outputs)
    while waiting:
        value = waiting.pop()
        if not value.initialized() or value in seen:
            continue
        seen.add(value)
        if value.is_dense_tensor_type() and value.dtype not in FLOATS + COMPLEXES:
            continue
        if value in sources:
            return True
        if (maker := value.get_defining_op()) and maker.name() not in CUTTING:
            waiting += maker.operands_source()
    return False


@fix.around("paddle.autograd.ir_backward.calc_gradient_helper")
def _differentiate(original: Callable[..., Any], outputs: Any, *args: Any, **kwargs: Any) -> Any:
    listed = list(outputs) if isinstance(outputs, list | tuple) else [outputs]
    listed = [each for each in listed if runs_on_device(each) and not each.stop_gradient]
    if listed and (maker := listed[0].get_defining_op()):
        sources = _results_without_gradient(maker.get_parent_block())
        if sources and _reaches(listed, sources):
            raise NotImplementedError(
                "while_loop: Paddle would leave out the gradient of a loop whose length depends on "
                "a tensor. Use to_static without full_graph=True, or detach the loop's result"
            )
    return original(outputs, *args, **kwargs)


@fix.probe
def _is_needed() -> bool:
    with paddle.pir_utils.IrGuard(), paddle.static.program_guard(paddle.static.Program()):
        term = paddle.ones([])
        term.stop_gradient = False
        start = [paddle.zeros([])]
        (total,) = paddle.static.nn.while_loop(lambda x: x < 3, lambda x: [x + term], start)
        return bool(total.stop_gradient)
