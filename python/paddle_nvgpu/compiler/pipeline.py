"""Compiles one program: the stages in their order, and the edits that they come to."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from paddle_nvgpu._backend import native
from paddle_nvgpu.compiler import grouping, storage
from paddle_nvgpu.compiler.attention import find_attention
from paddle_nvgpu.compiler.describing import Description
from paddle_nvgpu.compiler.folding import fold_into_weights
from paddle_nvgpu.compiler.grouping import Group
from paddle_nvgpu.compiler.lowering import Lowered, lower
from paddle_nvgpu.compiler.lowering.views import RESHAPING
from paddle_nvgpu.compiler.nodes import (
    FLOATS,
    IDENTITY,
    Anchored,
    BatchedProduct,
    Constant,
    Formula,
    Given,
    Node,
    View,
    under_views,
)
from paddle_nvgpu.compiler.source import (
    ALIASING,
    FEEDS,
    FETCHES,
    VARIABLES,
    Source,
    Type,
)

ALONE = "its own kernel is as fast"
# Folded weights are a second copy of the model for a while, so larger ones are read as they lie.
MOST_SHARE_OF_MEMORY = 1 / 4
BYTES_OF = {"float16": 2, "bfloat16": 2}


@dataclass(frozen=True)
class Options:
    device: int
    # What products take their factors in.
    precision: str = "float32"
    # Paddle's ops that keep float32 all the same.
    excluded: frozenset[str] = frozenset()
    # The model's float32 inputs and outputs have `precision` too.
    narrows_ends: bool = False
    parameter_names: frozenset[str] = frozenset()


@dataclass
class Compiled:
    """The program names its groups by number, so this must live as long as the program runs."""

    variables: Any
    obstacle_to_replay: str
    inputs: dict[str, Type]
    groups: list[Any] = field(default_factory=list)
    # For each group, the names of the ops that it does.
    contents: list[list[str]] = field(default_factory=list)
    # How many ops stay, by name and reason.
    unfused: Counter[tuple[str, str]] = field(default_factory=Counter)


def _oversized_parameters(source: Source, device: int) -> dict[int, str]:
    import paddle

    stored = {op.position: each for op in source.ops if (each := source.stored_type(op))}
    size = sum(math.prod(shape) * BYTES_OF.get(dtype, 4) for dtype, shape in stored.values())
    memory = paddle.device.get_device_properties(f"nvgpu:{device}").total_memory
    return dict.fromkeys(stored, "it is large") if size > MOST_SHARE_OF_MEMORY * memory else {}


def _needless_copies(source: Source, groups: list[Group]) -> dict[int, str]:
    """The ops whose groups would do no better than they do."""
    left: dict[int, str] = {}
    for group in groups:
        base, views = under_views(group.result)
        copies = sum(view.change.kind not in RESHAPING for view in views)
        is_attention = isinstance(base, Anchored) and views and base.position == views[0].position
        if views and (copies < 2 or base.dtype not in FLOATS):
            own = views[1:] if is_attention else views
            left |= {view.position: "the op that reads it needs it dense" for view in own}
        positions = {member.position for member in group.members}
        reads_views = any(isinstance(each, View) for each in group.outside)
        if group.reduction and len(positions) == 1 and not reads_views:
            left[positions.pop()] = ALONE
    return left


def _shared_outputs(source: Source, lowered: Lowered) -> dict[int, str]:
    """The copies that give each output memory of its own."""
    left: dict[int, str] = {}
    fetched: set[Node] = set()
    for op in source.ops:
        if op.name not in FETCHES or (node := lowered.graph.roots.get((op.position, 0))) is None:
            continue
        producer = source.producer.get(op.inputs[0])
        is_shared = isinstance(node, Given) and (
            source.ops[node.position].name in ALIASING | VARIABLES or node.value in source.changing
        )
        if producer and (is_shared or node in fetched):
            left[producer.position] = "an output needs memory of its own"
        fetched.add(node)
    return left


def _narrow_inputs(source: Source, precision: str) -> dict[int, Node]:
    inputs: dict[int, Node] = {}
    for op in filter(source.is_input, source.ops):
        [value] = op.outputs
        if source.types[value].dtype != "float32":
            continue
        if value in source.changing:
            raise NotImplementedError(
                f"enable_low_precision_io cannot serve the input {op.attributes['name']}, "
                "which the model changes in place or uses in control flow"
            )
        narrow = Given(precision, source.types[value].shape, [], op.position, value, is_live=True)
        inputs[value] = Formula("float32", narrow.shape, [narrow], op.position + 1, IDENTITY)
    return inputs


def _narrow_outputs(source: Source, lowered: Lowered, precision: str) -> None:
    for (position, number), node in lowered.graph.roots.items():
        if (
            source.ops[position].name in FETCHES
            and node.dtype == "float32"
            and not isinstance(node, Constant)
        ):
            narrow = Formula(precision, node.shape, [node], position, f"to_{precision}")
            lowered.graph.roots[position, number] = narrow


def _plan(source: Source, options: Options) -> tuple[Lowered, list[Group]]:
    """Leaving an op alone changes what its neighbours can do, so this goes round until it rests."""
    left = _oversized_parameters(source, options.device)
    while True:
        inputs = _narrow_inputs(source, options.precision) if options.narrows_ends else {}
        lowered = lower(source, left, inputs)
        if options.narrows_ends:
            _narrow_outputs(source, lowered, options.precision)
        fold_into_weights(lowered.graph)
        find_attention(lowered.graph)
        more = dict.fromkeys(lowered.must_stay, "the op that reads it needs it dense")
        for node in lowered.graph.nodes():
            if isinstance(node, BatchedProduct):
                more[node.position] = "it multiplies two activations"
        groups = [] if more else grouping.gather(lowered.graph, native().GROUP_LIMITS)
        more |= _needless_copies(source, groups) | _shared_outputs(source, lowered)
        if more.keys() <= lowered.kept.keys():
            return lowered, groups
        left |= more


def _edit(
    program: Any,
    source: Source,
    lowered: Lowered,
    groups: list[Group],
    compiled: Compiled,
    device: int,
) -> None:
    # Whatever can fail comes before the first change.
    descriptions = [Description(group) for group in groups]
    stored: dict[Hashable, Any] = {}
    for description in descriptions:
        constants = []
        for load, order, dtype, key in description.constants:
            if (key, order, dtype) not in stored:
                stored[key, order, dtype] = native().StoredConstant(load(), order, dtype, device)
            constants.append(stored[key, order, dtype])
        compiled.groups.append(native().Task.of_group(description, constants))
    values: dict[Node, int] = {}

    def value_of(node: Node) -> int:
        return node.value if isinstance(node, Given) else values[node]

    for group, description, made in zip(groups, descriptions, compiled.groups, strict=True):
        inputs, result = [value_of(each) for each in description.inputs], group.result
        [values[result]] = program.insert_fused(
            result.position, inputs, made, device, [(group.dtype, result.shape)]
        )
    for (position, number), node in lowered.graph.roots.items():
        if not isinstance(node, Constant):
            program.set_input(position, number, value_of(node))
    for op in reversed(source.ops):
        if op.position not in lowered.kept and not source.is_parameter(op):
            program.erase_if_unused(op.position)


def _contents(source: Source, lowered: Lowered, groups: list[Group]) -> list[list[str]]:
    """An op that left no node of its own is counted with the first op that reads it."""
    owner = {member.position: group for group in groups for member in group.members}
    names: dict[Group, list[str]] = {group: [] for group in groups}
    for op in reversed(source.ops):
        if op.position in lowered.kept or isinstance(lowered.bound.get(op.outputs[0]), Constant):
            continue
        readers = (owner.get(user.position) for value in op.outputs for user in source.users[value])
        if group := owner.get(op.position) or next(filter(None, readers), None):
            owner[op.position] = group
            names[group][:0] = [] if op.name.startswith("builtin.") else [op.name]
    return list(names.values())


def compile_program(program: Any, options: Options) -> Compiled:
    source = Source(program, options.parameter_names)
    lowered, groups = _plan(source, options)
    storage.choose_orders(source, lowered, groups)
    narrowed = list(_narrow_inputs(source, options.precision)) if options.narrows_ends else []
    if options.precision != "float32":
        narrowed += storage.choose_precisions(
            source, lowered, groups, options.precision, options.excluded
        )

    inputs = {
        op.attributes["name"]: source.types[op.outputs[0]]
        for op in source.ops
        if source.is_input(op)
    }
    compiled = Compiled(source.variables, source.obstacle_to_replay(), inputs)
    _edit(program, source, lowered, groups, compiled, options.device)
    for value in narrowed:
        program.set_dtype(value, options.precision)
    compiled.contents = _contents(source, lowered, groups)
    for position, reason in lowered.kept.items():
        op = source.ops[position]
        is_live = any(getattr(lowered.bound.get(value), "is_live", False) for value in op.outputs)
        if is_live and op.name not in FEEDS | FETCHES and not op.name.startswith("builtin."):
            compiled.unfused[op.name, reason] += 1
    return compiled
