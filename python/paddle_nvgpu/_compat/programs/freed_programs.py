"""Keeps `to_static` from crashing once a program that assigned to a subscript, or failed, is freed.

Paddle notes such assignments, and the parameters that a trace meets, in tables that are keyed by
the program's address, and leaves them there. Tracing an `if` reads a whole table, and a new program
may get the old address.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

import paddle
from paddle.jit.dy2static import parameter_recorder

from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

TABLES = "paddle.jit.dy2static.parameter_recorder"


def _forget(table: Any, key: int) -> None:
    for entries in vars(table).values():
        entries.pop(key, None)


@fix.around(f"{TABLES}.InplaceMap.add", f"{TABLES}.ParametersRecorder.get")
def _add(original: Callable[..., Any], table: Any, program: Any, *args: Any) -> Any:
    if id(program) not in table.params_dict:
        weakref.finalize(program, _forget, table, id(program))
    return original(table, program, *args)


@fix.probe
def _is_needed() -> bool:
    table = parameter_recorder.InplaceMap()
    with paddle.pir_utils.IrGuard():
        program = paddle.static.Program()
        with paddle.static.program_guard(program):
            table.add(program, paddle.ones([]), paddle.ones([]))
    del program
    return bool(table.params_dict)
