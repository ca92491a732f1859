"""Cuts an executor's program in two: the passes, and then the updates and the fetches.

Only the first part can be replayed, since an optimizer keeps numbers on the host and a fetch waits.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import paddle

from paddle_nvgpu.compiler.source import ABSENT, VARIABLES, Op, Source

# Each part can have its own copy of these.
REPEATABLE = VARIABLES | {"full", "full_int_array", "builtin.combine"}
# They rename a variable of the scope, which a replay would not do.
RENAMING = frozenset({"builtin.shadow_output", "builtin.set_parameter"})


@dataclass
class Cut:
    # The position of the second part's first op.
    end: int
    # The positions before `end` of the ops that the second part repeats.
    repeated: set[int]
    # The results that the first part hands over, by name, as an op's position and a number.
    handed_over: dict[str, tuple[int, int]]


def is_gradient(op: Op) -> bool:
    return op.name.endswith("_grad")


def end_of_passes(source: Source) -> int:
    fetches = [op.position for op in source.ops if op.name == "fetch"]
    update = source.first_update()
    end = min([*fetches, len(source.ops) if update is None else update])
    gradients = [op.position for op in source.ops[:end] if is_gradient(op)]
    after = source.ops[gradients[-1] + 1 : end] if gradients else []
    # Loss scaling works on the gradients in place, before any parameter changes.
    return next((op.position for op in after if source.changed_by(op)), end)


def find_cut(source: Source, end: int) -> Cut | None:
    """None unless all that crosses `end` is a dense tensor with memory of its own."""
    if any(op.name in RENAMING for op in source.ops):
        return None
    changed = source.changing_before(end)
    cut, seen = Cut(end, set(), {}), {ABSENT}
    wanted = [value for op in source.ops[end:] for value in op.inputs]
    while wanted:
        if (value := wanted.pop()) in seen:
            continue
        seen.add(value)
        if (op := source.producer.get(value)) is None:
            return None
        if op.position >= end:
            continue
        is_variable = op.name in VARIABLES
        if value in changed and not is_variable:
            return None
        if op.name in REPEATABLE:
            cut.repeated.add(op.position)
            wanted += op.inputs
        elif source.types[value].dtype and not source.shares_memory_with_a_feed(value):
            cut.handed_over[f"nvgpu.handed_over.{value}"] = op.position, op.outputs.index(value)
        else:
            return None
    return cut if cut.handed_over else None


def first_part(program: Any, cut: Cut) -> Any:
    part = program.clone()
    ops = part.global_block().ops
    with paddle.static.program_guard(part):
        for name, (position, number) in cut.handed_over.items():
            paddle._pir_ops.set_persistable_value(ops[position].result(number), name)
    for position, op in reversed(list(enumerate(ops))):
        is_idle = op.name().removeprefix("pd_op.") in REPEATABLE and op.result(0).use_empty()
        if position >= cut.end or is_idle:
            op.erase()
    return part


def second_part(program: Any, cut: Cut) -> Any:
    part = program.clone()
    ops = part.global_block().ops
    with paddle.static.program_guard(part):
        paddle.pir.set_insertion_point(ops[0])
        for name, (position, number) in cut.handed_over.items():
            value = ops[position].result(number)
            anywhere = paddle.base.core.Place()
            value.replace_all_uses_with(
                paddle._pir_ops.data(name, value.shape, value.dtype, anywhere)
            )
    for position in reversed(range(cut.end)):
        if position not in cut.repeated:
            ops[position].erase()
    return part
