"""Makes a graph's gradient and its export see an assignment to a subscript, wherever it was traced.

The assignment writes in place and gives a new value. Only in the functions that `to_static`
rewrites does the name then stand for that value. Elsewhere, as in a local function, later ops read
the old value's memory. Their gradient passes the assignment by, and an export drops it as unused.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle.autograd.backward_utils import ValueDict

from paddle_nvgpu._compat._placement import runs_on_device
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT, after=["static_subscript"])

ASSIGNMENTS = {f"pd_op.{name}_" for name in ("set_value", "set_value_with_tensor", "index_put")}
# A gradient may pass it by. It must, in a loop: Paddle would save the counter under a second name,
# and its executor would not order the reads of that with the counting back.
INCREMENT = "pd_op.increment_"
# It gives the value that it reads a name, by which Paddle finds that value again.
NAMING = "builtin.shadow_output"


def _newest(value: Any, successors: ValueDict) -> Any:
    newest = value
    while newest in successors:
        newest = successors[newest]
    if newest is not value:
        successors[value] = newest
    return newest


def _read_newest_values(block: Any, outer: ValueDict, assignments: set[str]) -> ValueDict:
    """What a branch or a loop's body assigns is not visible outside it."""
    successors = outer.copy()
    for op in block.ops:
        for operand in op.operands() if successors and op.name() != NAMING else ():
            if (source := operand.source()).initialized() and source in successors:
                operand.set_source(_newest(source, successors))
        for inner in op.blocks():
            _read_newest_values(inner, successors, assignments)
        if op.name() in assignments:
            successors[op.operand_source(0)] = op.result(0)
    return successors


def _with_newest_values(outputs: Any, assignments: set[str]) -> Any:
    listed = list(outputs) if isinstance(outputs, list | tuple) else [outputs]
    is_ours = listed and isinstance(listed[0], paddle.pir.Value) and runs_on_device(listed[0])
    if not (is_ours and (maker := listed[0].get_defining_op())):
        return outputs
    successors = _read_newest_values(maker.get_parent_block(), ValueDict(), assignments)
    listed = [_newest(each, successors) for each in listed]
    return listed if isinstance(outputs, list | tuple) else listed[0]


@fix.around("paddle.base.variable_index._setitem_static")
def _assign(original: Callable[..., Any], x: Any, indices: Any, values: Any) -> Any:
    """Ops that read the old value must know that they have a gradient."""
    result = original(x, indices, values)
    if isinstance(values, paddle.pir.Value) and not values.stop_gradient and runs_on_device(x):
        x.stop_gradient = False
    return result


@fix.around("paddle.autograd.ir_backward.calc_gradient_helper")
def _differentiate(original: Callable[..., Any], outputs: Any, *args: Any, **kwargs: Any) -> Any:
    return original(_with_newest_values(outputs, ASSIGNMENTS), *args, **kwargs)


@fix.around("paddle.static.pir_io.normalize_pir_program")
def _export(
    original: Callable[..., Any], program: Any, feed_vars: Any, fetch_vars: Any, **kwargs: Any
) -> Any:
    fetched = _with_newest_values(fetch_vars, ASSIGNMENTS | {INCREMENT})
    return original(program, feed_vars, fetched, **kwargs)


@fix.probe
def _is_needed() -> bool:
    with paddle.pir_utils.IrGuard(), paddle.static.program_guard(paddle.static.Program()):
        x, value = paddle.ones([2]), paddle.ones([])
        value.stop_gradient = False
        x[0] = value
        total = x.sum()
        total.stop_gradient = False
        return paddle.autograd.ir_backward.grad(total, value, allow_unused=True)[0] is None
