"""Makes an optimizer's step in a CUDA graph do what it does outside one.

A replay runs no Python and no host code, so whatever these change would stay as it was captured:
the powers of Adam's betas, which Paddle keeps on the host, and a scheduler's learning rate.
"""

from __future__ import annotations

import weakref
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

# Each optimizer's states that lie on the host, with the places of their parameters.
_host_states: weakref.WeakKeyDictionary[Any, list[tuple[Any, Any]]] = weakref.WeakKeyDictionary()
# Those that have stepped in the current capture.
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
    """Notes each new state on the host. Paddle returns the old one if it has the state already."""
    known = sum(map(len, self._accumulators.values()))
    state = original(self, name, param, *args, **kwargs)
    is_new = sum(map(len, self._accumulators.values())) > known
    if is_new and isinstance(state, paddle.Tensor) and param.place.is_custom_place():
        if is_current_stream_capturing():
            raise RuntimeError(NOT_WARMED_UP)
        if state.place.is_cpu_place():
            _host_states.setdefault(self, []).append((state, param.place))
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


@fix.around("paddle.device.cuda.graphs.CUDAGraph.capture_begin")
def _begin(original: Function, self: Any) -> None:
    """Moves those states to the device, where a replay can advance them."""
    while _host_states:
        for state, place in _host_states.popitem()[1]:
            moved = state._copy_to(place, True)  # named, since get_tensor does not keep it alive
            state.get_tensor()._share_data_with(moved.get_tensor())
    original(self)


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
    adam = paddle.optimizer.Adam(parameters=with_gradients(1))
    adam.step()
    return any(power.place.is_cpu_place() for power in adam._accumulators["beta1_pow_acc"].values())
