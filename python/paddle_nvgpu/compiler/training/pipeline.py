"""Compiles one program that trains: the stages in their order, and their edits."""

from __future__ import annotations

import functools
import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from paddle_nvgpu._backend import native
from paddle_nvgpu.compiler.lowering import Lowered, lower
from paddle_nvgpu.compiler.nodes import Constant, Given, Node, under_views
from paddle_nvgpu.compiler.source import ABSENT, FEEDS, FETCHES, Source
from paddle_nvgpu.compiler.training import ends, sizes
from paddle_nvgpu.compiler.training.attention import fuse_attention
from paddle_nvgpu.compiler.training.describing import Description
from paddle_nvgpu.compiler.training.merging import OP_TIME, Kernel, Limits, Schedule
from paddle_nvgpu.compiler.training.nodes import is_cast
from paddle_nvgpu.compiler.training.recomputing import choose_what_to_store
from paddle_nvgpu.compiler.training.rules import apply_rule
from paddle_nvgpu.compiler.training.simplifying import simplify
from paddle_nvgpu.compiler.training.softmax import write_out_softmaxes

# A backward pass may run after its layer is gone, and Paddle never frees its programs either.
_tasks: list[Any] = []


@dataclass(frozen=True)
class Options:
    device: int
    # The ops between these positions stand for the outputs' gradients, and never run.
    forward_end: int
    backward_start: int
    backward_end: int
    parameter_names: frozenset[str] = frozenset()
    # The inputs that are single integers on the host, as which a graph's sizes arrive.
    size_names: frozenset[str] = frozenset()


@dataclass
class Compiled:
    obstacle_to_replay: str
    # The inputs and parameters that it writes into. Only a forward pass is then replayed.
    updated: set[str]
    # How many ops stay, by name and reason.
    unfused: Counter[tuple[str, str]] = field(default_factory=Counter)


def _plan(source: Source, options: Options) -> tuple[Lowered, ends.Ends]:
    """Leaving an op alone changes what its neighbours can do, so this goes round until it rests."""
    between = range(options.forward_end, options.backward_start)
    left = {at: "it never runs" for at in between if source.ops[at].inputs}
    left |= {op.position: "it comes after both passes" for op in source.ops[options.backward_end :]}
    apply = functools.partial(apply_rule, sizes.name_sizes(source), options.backward_start)
    while True:
        lowered = lower(source, left, {}, apply)
        graph = lowered.graph
        graph.roots = {key: root for key, root in graph.roots.items() if key[0] not in between}
        more = dict.fromkeys(lowered.must_stay, ends.NEEDS_IT_DENSE)
        if more.keys() <= lowered.kept.keys():
            fuse_attention(graph)
            more = write_out_softmaxes(graph)
        if more.keys() <= lowered.kept.keys():
            simplify(graph, options.backward_start)
            settled = ends.settle(source, lowered, options.backward_start)
            if (more := settled.left).keys() <= lowered.kept.keys():
                return lowered, settled
        left |= more


def _plain_copy(kernel: Kernel) -> tuple[Node, Node] | None:
    """The result and the tensor that it comes from, if the kernel does nothing else."""
    [node, *others] = kernel.members
    if others or not is_cast(node) or isinstance(base := under_views(node.inputs[0])[0], Constant):
        return None
    return node, base


def _batch_copies(lowered: Lowered, kernels: list[Kernel], options: Options) -> list[Kernel]:
    """The weights are cast together as soon as all are there, and the gradients at the very end."""
    read = [x for (at, _), x in lowered.graph.roots.items() if at < options.backward_end]
    read += [x for kernel in kernels for node in kernel.members for x in node.inputs]
    used_before_the_end = {under_views(each)[0] for each in read}
    weights: dict[Kernel, Node] = {}
    gradients: dict[Kernel, Node] = {}
    for kernel in kernels:
        if not (found := _plain_copy(kernel)):
            continue
        node, base = found
        first = next(iter(weights), kernel)
        if isinstance(base, Given) and base.is_parameter and base.position + OP_TIME < first.time:
            weights |= {} if kernel.is_backward else {kernel: node}
        elif kernel.is_backward and node not in used_before_the_end:
            gradients[kernel] = node
    batched = [kernel for kernel in kernels if kernel not in weights and kernel not in gradients]
    for batch in (weights, gradients):
        if results := list(batch.values()):
            time = options.backward_end + 1 / 2 if batch is gradients else next(iter(batch)).time
            batched.append(
                Kernel(dict.fromkeys(results), time, batch is gradients, None, results=results)
            )
    return sorted(batched, key=lambda kernel: kernel.time)


def _kernels(source: Source, lowered: Lowered, options: Options) -> list[Kernel]:
    schedule = Schedule(lowered.graph, options.backward_start, Limits(*native().TILE_LIMITS))
    forbidden = ends.unsavable(source, options.backward_start)
    kernels = choose_what_to_store(
        schedule, schedule.merged(), lambda x: not (isinstance(x, Given) and x.value in forbidden)
    )
    return _batch_copies(lowered, kernels, options)


def _edit(
    program: Any, source: Source, lowered: Lowered, settled: ends.Ends, options: Options
) -> None:
    # Whatever can fail comes before the first change.
    kernels = _kernels(source, lowered, options)
    descriptions = [Description(kernel, settled.reshaped) for kernel in kernels]
    values: dict[Node, int] = {}

    def value_of(node: Node) -> int:
        return node.value if isinstance(node, Given) else values[node]

    for kernel, description in zip(kernels, descriptions, strict=True):
        _tasks.append(description.task)
        made = program.insert_fused(
            math.floor(kernel.time + 1 - OP_TIME),
            [value_of(each) for each in description.inputs],
            description.task,
            options.device,
            [(each.dtype, each.shape) for each in description.outputs],
        )
        values.update(zip(description.outputs, made, strict=True))
    fetched: dict[int, int] = {}
    for (position, number), root in lowered.graph.roots.items():
        program.set_input(position, number, value_of(root))
        if source.ops[position].name in FETCHES and position < options.forward_end:
            fetched[source.ops[position].inputs[0]] = value_of(root)
    for op in source.ops[options.forward_end : options.backward_start]:
        if op.inputs and op.inputs[0] in fetched:
            program.set_input(op.position, 0, fetched[op.inputs[0]])
    for op in reversed(source.ops):
        if op.position not in lowered.kept:
            program.erase_if_unused(op.position)


def _obstacle_to_replay(source: Source) -> str:
    for op in source.ops:
        if op.name in FETCHES and op.inputs[0] == ABSENT:
            continue
        if op.name in FETCHES and not source.types[op.inputs[0]].dtype:
            return "an output or a gradient is not a dense tensor"
        if op.name in FETCHES and source.shares_memory_with_a_feed(op.inputs[0]):
            return "an output may be an input"
    return source.obstacle_to_replay(updates_feeds=True)


def compile_program(program: Any, options: Options) -> Compiled:
    source = Source(program, options.parameter_names, options.backward_end)
    for op in filter(source.is_input, source.ops):
        if op.variable in options.size_names and op.outputs[0] not in source.changing:
            program.keep_on_host(op.position)
            source.size_inputs.add(op.position)
    compiled = Compiled(_obstacle_to_replay(source), source.updated_feeds())
    lowered, settled = _plan(source, options)
    _edit(program, source, lowered, settled, options)
    for position, reason in lowered.kept.items():
        op = source.ops[position]
        runs = not options.forward_end <= position < options.backward_start
        if runs and op.name not in FEEDS | FETCHES and not op.name.startswith("builtin."):
            compiled.unfused[op.name, reason] += 1
    return compiled


def is_compilable(program: Any) -> bool:
    """Ask before any pass is run: Paddle verifies a program then, and refuses some of its loops."""
    ops = program.global_block().ops
    return not any(op.num_regions() or op.dist_attr is not None for op in ops)
