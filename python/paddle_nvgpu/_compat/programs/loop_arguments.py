"""Keeps the tracing of a loop from crashing now and then.

`while_loop` holds a reference into its block's list of arguments, which moves when the body defines
a new name. If the loop's results then get the old address, pybind11 returns that reference for one
of them, and it points at freed memory.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.around("paddle.pir.Block.args")
def _copied(original: Callable[[Any], list[Any]], block: Any) -> list[Any]:
    return [argument._clone() for argument in original(block)]


@fix.probe
def _is_needed() -> bool:
    paddle.enable_static()
    with paddle.static.program_guard(paddle.static.Program()):
        build_loop = paddle.base.libpaddle.pir.build_while_op
        body = build_loop(paddle.full([], True, "bool"), [paddle.ones([1])]).body()
        [first], [second] = body.args(), body.args()
        return first is second
