"""Keeps a batch with a recorded fault from adding to the gradients that later steps will use.

On the CPU the error comes first, and the backward pass never runs. Here it starts from zeros.
"""

from __future__ import annotations

import gc
from collections.abc import Callable
from typing import Any

import paddle
from paddle.base.framework import EagerParamBase
from paddle.device import is_current_stream_capturing

from paddle_nvgpu import _backend, _places
from paddle_nvgpu._compat._all_clear import unless_faulted
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

_faults_cleaned_up = 0


def _clean_up_after_errors() -> None:
    """Zero times an infinite result of that batch is NaN, which no later gradient would undo."""
    global _faults_cleaned_up
    raised = _backend.native().count_raised_faults()
    if raised == _faults_cleaned_up or is_current_stream_capturing():
        return
    _faults_cleaned_up = raised
    # Paddle keeps no list of parameters, and errors are rare.
    for parameter in [each for each in gc.get_objects() if issubclass(type(each), EagerParamBase)]:
        gradient = parameter._grad_ivar()
        if gradient is not None and gradient.is_dense() and _places.is_ours(gradient.place):
            values = gradient.detach()
            values.masked_fill_(values.isnan(), 0)


def _start(result: Any, given: Any) -> Any:
    if given is None:
        return unless_faulted(result, keeps_values=False)
    kept = unless_faulted(given, keeps_values=True)
    return given if kept is None else kept


@fix.around("paddle.base.core.eager.run_backward")
def _run_backward(original: Callable[..., Any], results: Any, gradients: Any, *rest: Any) -> Any:
    _clean_up_after_errors()
    starts = list(map(_start, results, gradients or [None] * len(results)))
    return original(results, gradients if any(each is None for each in starts) else starts, *rest)


@fix.around("paddle.optimizer.Optimizer._apply_optimize")
def _apply_optimize(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if paddle.in_dynamic_mode():
        _clean_up_after_errors()
    return original(*args, **kwargs)


@fix.probe
def _is_needed() -> bool:
    weight = paddle.create_parameter([1], "float32")
    weight.gather(paddle.to_tensor([0, 77])).sum().backward()
    return raises(paddle.device.synchronize, "index 77") and bool(weight.grad != 0)
