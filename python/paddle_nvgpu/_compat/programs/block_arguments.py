"""Keeps `to_static`, and the tracing and the gradient of a loop, from crashing now and then.

Paddle hands out a block's arguments as references into the block, and they outlast it: the list
moves when a loop's body defines a new name, and closures that refer to themselves hold them after
the program is freed. pybind11 returns such a reference again for any new value that comes to lie at
its address, and it then points at freed memory.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.around("paddle.pir.Block.args", "paddle.base.libpaddle.pir.WhileOp.block_arguments")
def _positional(original: Callable[[Any], list[Any]], owner: Any) -> list[Any]:
    return [argument._clone() for argument in original(owner)]


@fix.around("paddle.pir.Block.kwargs")
def _named(original: Callable[[Any], dict[str, Any]], block: Any) -> dict[str, Any]:
    return {name: argument._clone() for name, argument in original(block).items()}


@fix.probe
def _is_needed() -> bool:
    with paddle.pir_utils.IrGuard(), paddle.static.program_guard(paddle.static.Program()):
        build_loop = paddle.base.libpaddle.pir.build_while_op
        body = build_loop(paddle.full([], True, "bool"), [paddle.ones([1])]).body()
        [first], [second] = body.args(), body.args()
        return first is second
