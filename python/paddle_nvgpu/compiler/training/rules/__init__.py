"""From the ops of both passes to nodes. Each module here has the rules for one kind of op."""

from __future__ import annotations

from paddle_nvgpu.compiler.lowering import is_live
from paddle_nvgpu.compiler.lowering.site import Bound, Unsupported
from paddle_nvgpu.compiler.nodes import FLOATS, Constant, Node
from paddle_nvgpu.compiler.source import ABSENT, Op, Source
from paddle_nvgpu.compiler.training.nodes import copy_of, is_sum, with_dtype
from paddle_nvgpu.compiler.training.rules import (  # noqa: F401, since they add to RULES
    attention,
    depthwise,
    elementwise,
    group_norm,
    joins,
    norms,
    padding,
    products,
    reductions,
    softmax,
    views,
)
from paddle_nvgpu.compiler.training.rules.site import RULES, TrainingSite
from paddle_nvgpu.compiler.training.sizes import Names


def _typed(result: Bound | None, dtype: str, op: Op, inputs: list[Bound | None]) -> Bound | None:
    if not isinstance(result, Node) or isinstance(result, Constant) or result.dtype == dtype:
        return result
    is_own_sum = is_sum(result) and result not in inputs
    return with_dtype(result, dtype) if is_own_sum else copy_of(result, op.position, dtype)


def _check(source: Source, op: Op) -> None:
    if op.name not in RULES:
        raise Unsupported("the compiler has no rule for it")
    values = [value for value in op.inputs + op.outputs if value != ABSENT]
    if not source.changing.isdisjoint(set(values) - norms.own_statistics(source, op)):
        raise Unsupported("its tensors change in place")
    types = (source.types[value] for value in values)
    if any(dtype in FLOATS and 0 in shape for dtype, shape in types):
        raise Unsupported("a tensor is empty")


def apply_rule(
    names: Names, backward_start: int, source: Source, op: Op, inputs: list[Bound | None]
) -> list[Bound | None]:
    site = TrainingSite(source, op, inputs, names, backward_start)
    if views.is_view_of_a_cache(source, op):
        return [views.alias(site)]
    _check(source, op)
    present = [each for each in inputs if each is not None]
    has_data = any(map(is_live, present))
    if not has_data and not all(isinstance(each, Constant) for each in present):
        raise Unsupported("it works on sizes or constants")
    made = RULES[op.name](site)
    results: list[Bound | None] = [*made] if isinstance(made, tuple) else [made]
    if any(source.users[value] for value in op.outputs[len(results) :] if value != ABSENT):
        raise Unsupported("its other results are used")
    if not has_data and not all(isinstance(each, Constant | list | None) for each in results):
        raise Unsupported("it works on sizes or constants")
    return [
        _typed(result, source.types[value].dtype, op, inputs)
        for value, result in zip(op.outputs, results, strict=False)
    ]
