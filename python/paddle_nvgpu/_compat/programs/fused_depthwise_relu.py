"""Puts back a relu that a pass of the old IR has folded into a depthwise convolution.

A kernel does that relu, but Paddle loses it when it translates the program to its new IR.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle.base.dygraph.base import switch_to_static_graph
from paddle.jit import translated_layer
from paddle.utils import unique_name

from paddle_nvgpu._compat._probing import binary_mentions
from paddle_nvgpu._fix import Fix, Kind
from paddle_nvgpu.compiler.old_models import FOLDED_RELU, any_folded_relu, has_folded_relu

fix = Fix(__name__, Kind.FAULT)


def _unfold(block: Any, position: int) -> None:
    op = block.ops[position]
    x = block._var_recursive(op.input("Input")[0])
    rectified, slopes = (
        block.create_var(name=unique_name.generate("relu"), shape=x.shape, dtype=x.dtype)
        for _ in range(2)
    )
    relu = {"type": "relu", "inputs": {"X": x}, "outputs": {"Out": rectified}}
    op._set_attr(FOLDED_RELU, False)
    op.desc.set_input("Input", [rectified.name])
    if "Input@GRAD" in op.output_names and (gradient := op.output("Input@GRAD")):
        op.desc.set_output("Input@GRAD", [slopes.name])
        after = block._insert_op(position + 1, **relu).desc  # Python knows no gradient ops
        after.set_type("relu_grad")
        after.remove_input("X")
        after.remove_output("Out")
        after.set_input("Out", [rectified.name])
        after.set_input("Out@GRAD", [slopes.name])
        after.set_output("X@GRAD", gradient)
    block._insert_op(position, **relu)


def _unfolded(program: Any) -> Any:
    for block in program.blocks:
        for position, op in reversed(list(enumerate(block.ops))):
            if has_folded_relu(op):
                switch_to_static_graph(_unfold)(block, position)
    return program


@fix.around("paddle.base.executor._add_feed_fetch_ops")
def _add_feeds_and_fetches(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """The result is the executor's own copy."""
    return _unfolded(original(*args, **kwargs))


@fix.around("paddle.jit.translated_layer._load_program_desc")
def _load(original: Callable[..., Any], path: str) -> Any:
    description = original(path)
    if not any_folded_relu(description):
        return description
    return _unfolded(translated_layer._build_program_by_desc(description)).desc


@fix.probe
def _is_needed() -> bool:
    return binary_mentions(FOLDED_RELU)
