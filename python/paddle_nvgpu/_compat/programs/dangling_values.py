"""Keeps `to_static` from crashing at random after an earlier function of its was freed.

Paddle lists a program's values in a closure that refers to itself, so the list lasts until Python
next collects garbage. Some of its items only point into the program, and pybind11 hands them out
again for any new value that comes to lie at the same address.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.around("paddle.jit.dy2static.pir_partial_program.RunnableProgram._get_program_all_values")
def _all_values(original: Callable[[Any], list[Any]], program: Any) -> list[Any]:
    lasting = original(program)
    values = lasting.copy()
    lasting.clear()
    return values


@fix.probe
def _is_needed() -> bool:
    from paddle.jit.dy2static.pir_partial_program import RunnableProgram

    values, alone = RunnableProgram._get_program_all_values(paddle.pir.Program()), list[Any]()
    return sys.getrefcount(values) > sys.getrefcount(alone)
