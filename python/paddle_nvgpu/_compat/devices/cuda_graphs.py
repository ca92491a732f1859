"""Makes an optimizer's step in a CUDA graph do what it does outside one.

A replay runs no Python, so a scheduler's learning rate would stay as it was captured.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle.base.framework import _current_expected_place_
from paddle.device import is_current_stream_capturing
from paddle.optimizer.lr import LRScheduler

from paddle_nvgpu._compat._probing import with_gradients
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


Function = Callable[..., Any]

NOT_WARMED_UP = (
    "run one step of the optimizer before capturing it in a CUDA graph, or each replay would "
    "reset its state"
)

# The optimizers that have stepped in the current capture.
_captured_optimizers: list[Any] = []


@fix.around("paddle.device.cuda.graphs.CUDAGraph.__init__")
def _init(original: Function, self: Any, place: Any = None, *args: Any, **kwargs: Any) -> None:
    """Paddle would take device 0, whichever is current."""
    current = _current_expected_place_()
    if place is None and isinstance(current, paddle.CustomPlace):
        place = current
    original(self, place, *args, **kwargs)
    self._optimizers = []


@fix.around("paddle.optimizer.Optimizer._add_accumulator")
def _add_state(
    original: Function, self: Any, name: str, param: Any, *args: Any, **kwargs: Any
) -> Any:
    """Paddle returns the old state if it has one already."""
    known = sum(map(len, self._accumulators.values()))
    state = original(self, name, param, *args, **kwargs)
    is_new = sum(map(len, self._accumulators.values())) > known
    is_ours = isinstance(state, paddle.Tensor) and param.place.is_custom_place()
    if is_new and is_ours and is_current_stream_capturing():
        raise RuntimeError(NOT_WARMED_UP)
    return state


@fix.around("paddle.optimizer.Optimizer._create_global_learning_rate")
def _set_rate(original: Function, self: Any) -> None:
    """A capture would record today's rate, so `_replay` writes it instead."""
    if not (is_current_stream_capturing() and paddle.in_dynamic_mode()):
        original(self)
    elif self._global_learning_rate() is None:
        raise RuntimeError(NOT_WARMED_UP)
    elif self not in _captured_optimizers:
        _captured_optimizers.append(self)


@fix.around("paddle.device.cuda.graphs.CUDAGraph.capture_end")
def _end(original: Function, self: Any) -> None:
    self._optimizers = _captured_optimizers.copy()
    _captured_optimizers.clear()
    original(self)


@fix.around("paddle.device.cuda.graphs.CUDAGraph.replay")
def _replay(original: Function, self: Any) -> None:
    for optimizer in self._optimizers:
        if isinstance(optimizer._learning_rate, LRScheduler):
            optimizer._global_learning_rate().fill_(float(optimizer._learning_rate()))
    original(self)


@fix.probe
def _is_needed() -> bool:
    rate = paddle.optimizer.lr.StepDecay(1.0, 1)
    sgd = paddle.optimizer.SGD(rate, with_gradients(1))
    sgd.step()
    graph = paddle.device.cuda.graphs.CUDAGraph(_current_expected_place_())
    graph.capture_begin()
    sgd.step()
    graph.capture_end()
    rate.step()
    graph.replay()
    return bool(sgd._global_learning_rate() == 1)
