"""Compiles what a `static.Executor` runs before the optimizer, in a program that trains."""

from __future__ import annotations

from typing import Any

from paddle_nvgpu.compiler.source import Source
from paddle_nvgpu.compiler.training import pipeline

# An executor orders ops only by what it knows that they read, write and draw, and it would not know
# that of their tasks.
ORDERED = frozenset({"batch_norm_", "dropout"})


def compile_program(program: Any, device: int) -> pipeline.Compiled | None:
    source = Source(program)
    end = source.first_update()
    trains = end is not None and any(op.name.endswith("_grad") for op in source.ops[:end])
    if end is None or not trains:
        return None
    # Nothing can happen between its passes, so they count as one.
    return pipeline.compile_program(
        program, pipeline.Options(device, end, end, end, excluded=ORDERED)
    )
