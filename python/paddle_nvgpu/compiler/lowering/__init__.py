"""From Paddle's ops to the compiler's nodes. Each module here has the rules for one kind of op."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from paddle_nvgpu.compiler.lowering import (  # noqa: F401, since they add to RULES
    constants,
    elementwise,
    norms,
    products,
    views,
)
from paddle_nvgpu.compiler.lowering.site import RULES, Bound, Site, Unsupported
from paddle_nvgpu.compiler.nodes import Constant, Given, Graph, Node
from paddle_nvgpu.compiler.source import ABSENT, FEEDS, SHAPE_READERS, Op, Source


@dataclass
class Lowered:
    graph: Graph = field(default_factory=Graph)
    bound: dict[int, Bound] = field(default_factory=dict)
    # The ops that stay as they are, by position, and why.
    kept: dict[int, str] = field(default_factory=dict)
    # Those whose lists an op that stays would read, so that they must stay too.
    must_stay: set[int] = field(default_factory=set)


def is_live(bound: Bound) -> bool:
    return not isinstance(bound, Constant) and getattr(bound, "is_live", True)


def apply_rule(source: Source, op: Op, inputs: list[Bound | None]) -> list[Bound]:
    if op.name not in RULES:
        raise Unsupported("the compiler has no rule for it")
    if not source.changing.isdisjoint(op.inputs + op.outputs):
        raise Unsupported("its tensors change in place, or belong to control flow")
    present = [each for each in inputs if each is not None]
    if not any(map(is_live, present)) and not all(isinstance(x, Constant) for x in present):
        raise Unsupported("it works on sizes or constants")
    results = RULES[op.name](Site(source, op, inputs))
    outputs: list[Bound] = [*results] if isinstance(results, tuple) else [results]
    if any(source.users[value] for value in op.outputs[len(outputs) :] if value != ABSENT):
        raise Unsupported("its other results are used")
    if not any(map(is_live, present)) and not all(isinstance(x, Constant) for x in outputs):
        raise Unsupported("it works on sizes or constants")
    return outputs


def _keep(source: Source, op: Op, inputs: list[Bound | None], lowered: Lowered) -> list[Bound]:
    for number, each in enumerate(inputs):
        if isinstance(each, Node):
            lowered.graph.roots[op.position, number] = each
        elif each is not None:
            lowered.must_stay.add(source.producer[op.inputs[number]].position)
    is_parameter = source.is_parameter(op)
    is_data = op.name in FEEDS and op.position not in source.size_inputs
    live = is_data or is_parameter or op.has_blocks
    live |= op.name not in SHAPE_READERS and any(is_live(x) for x in inputs if x is not None)
    return [
        Given(*source.types[value], [], op.position, value, live, is_parameter)
        for value in op.outputs
    ]


def lower(
    source: Source,
    left: dict[int, str],
    replaced: dict[int, Node],
    apply: Callable[[Source, Op, list[Bound | None]], Sequence[Bound | None]] = apply_rule,
) -> Lowered:
    """`left` has the ops to leave alone, and `replaced` what stands for some of their results."""
    lowered = Lowered()
    for value, (dtype, shape) in enumerate(source.types):
        if value not in source.producer:
            lowered.bound[value] = Given(dtype, shape, [], 0, value, is_live=True)
    for op in source.ops:
        inputs = [None if value == ABSENT else lowered.bound[value] for value in op.inputs]
        try:
            if op.position in left:
                raise Unsupported(left[op.position])
            outputs = apply(source, op, inputs)
        except Unsupported as reason:
            lowered.kept[op.position] = str(reason)
            outputs = _keep(source, op, inputs, lowered)
        for value, output in zip(op.outputs, outputs, strict=False):
            if output is not None:
                lowered.bound[value] = replaced.get(value, output)
    return lowered
