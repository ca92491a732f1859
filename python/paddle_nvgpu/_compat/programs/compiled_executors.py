"""Compiles and replays a program with parameters that `static.Executor` runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _places
from paddle_nvgpu._fix import Fix, Kind
from paddle_nvgpu.compiler import hook

fix = Fix(__name__, Kind.SPEED, after=["collectives_in_graphs"])


@fix.around("paddle.base.executor._ExecutorCache._get_pir_program_and_executor")
def _build_executor(original: Callable[..., Any], cache: Any, request: Any) -> Any:
    """The program that this gives is the executor's own copy."""
    program, executor, feeds = original(cache, request)
    is_wanted = request.plan is None and _places.is_ours(request.place) and hook.suits_training()
    if is_wanted and any(op.name() == "builtin.parameter" for op in program.global_block().ops):
        from paddle_nvgpu.compiler import executors

        executor = executors.compiled(program, executor, request)
    return program, executor, feeds


@fix.probe
def _is_needed() -> bool:
    return not paddle.is_compiled_with_cinn()
