"""Keeps `to_static` from crashing after a static program that assigned to a subscript is freed.

Paddle notes each such assignment in a table that is keyed by the program's address, and never takes
it out. Tracing an `if` reads the whole table, and a new program may get the old address.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

import paddle
from paddle.jit.dy2static import parameter_recorder

from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


def _forget(table: Any, key: int) -> None:
    table.params_dict.pop(key, None)


@fix.around("paddle.jit.dy2static.parameter_recorder.InplaceMap.add")
def _add(original: Callable[..., None], table: Any, program: Any, *args: Any) -> None:
    if id(program) not in table.params_dict:
        weakref.finalize(program, _forget, table, id(program))
    original(table, program, *args)


@fix.probe
def _is_needed() -> bool:
    table = parameter_recorder.InplaceMap()
    with paddle.pir_utils.IrGuard():
        program = paddle.static.Program()
        with paddle.static.program_guard(program):
            table.add(program, paddle.ones([]), paddle.ones([]))
    del program
    return bool(table.params_dict)
