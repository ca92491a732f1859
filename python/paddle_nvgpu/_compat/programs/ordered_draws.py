"""Runs a static graph's ops in their order, so that a seed repeats its random numbers.

Paddle runs an op on any of several threads once its inputs are ready. It keeps some random ops in
order, but not `dropout`, `rrelu` and others, so each gets whichever numbers are next.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _op_order, _places
from paddle_nvgpu._compat._probing import binary_mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT, after=["graph_arguments", "shared_graphs"])


def _in_order_on(place: Any) -> contextlib.AbstractContextManager[None]:
    return _op_order.TRACED.on() if _places.is_ours(place) else contextlib.nullcontext()


@fix.around("paddle.static.Executor.run")
def _execute(original: Callable[..., Any], executor: Any, *args: Any, **kwargs: Any) -> Any:
    with _in_order_on(executor.place):
        return original(executor, *args, **kwargs)


@fix.around("paddle.base.executor._ExecutorCache._get_program_and_executor")
def _build_for_old_ir(original: Callable[..., Any], cache: Any, request: Any) -> Any:
    """Paddle orders initializers itself, and would take seconds to chain a model's thousands."""
    program, executor = original(cache, request)
    only_initializes = not any(op.input_arg_names for op in program.global_block().ops)
    if _places.is_ours(request.place) and not only_initializes:
        executor.run = _op_order.SEQUENTIAL.on()(executor.run)
    return program, executor


@fix.around("paddle.jit.dy2static.pir_partial_program.PartialProgramLayer.call_run_impl_with_hook")
def _run_forward(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    with _in_order_on(paddle.framework._current_expected_place_()):
        return original(*args, **kwargs)


@fix.probe
def _is_needed() -> bool:
    return binary_mentions("pir interpreter is running by multi-thread mode")
