"""Compiles the forward and backward passes of a program that `static.Executor` trains with."""

from __future__ import annotations

import contextvars
import functools
from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _places
from paddle_nvgpu._fix import Fix, Kind
from paddle_nvgpu.compiler import hook

fix = Fix(__name__, Kind.SPEED, after=["collectives_in_graphs"])

Original = Callable[..., Any]

_place: contextvars.ContextVar[Any] = contextvars.ContextVar("place", default=None)


@fix.around("paddle.base.executor._ExecutorCache._get_pir_program_and_executor")
def _build_executor(original: Original, cache: Any, request: Any) -> Any:
    token = _place.set(request.place)
    try:
        return original(cache, request)
    finally:
        _place.reset(token)


@fix.around("paddle.base.executor._add_pir_fetch_ops")
def _add_fetches(original: Original, program: Any, *args: Any, **kwargs: Any) -> None:
    """The program is the executor's own copy."""
    original(program, *args, **kwargs)
    if (place := _place.get()) is None or not _places.is_ours(place) or not hook.suits_training():
        return
    ops = program.global_block().ops
    if not any(op.name().endswith("_grad") for op in ops):
        return
    from paddle_nvgpu.compiler.training import executors, pipeline

    if pipeline.is_compilable(program):
        device = _places.index_of(place)
        hook.compile_now(program, functools.partial(executors.compile_program, device=device))


@fix.probe
def _is_needed() -> bool:
    return not paddle.is_compiled_with_cinn()
