"""Makes `Adamax` and `LookAhead` stand still in a step that is skipped.

A `GradScaler` skips one after an overflow, and the kernels skip one after a recorded fault. These
two change part of their state with ordinary ops, which know of neither.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _places
from paddle_nvgpu._compat._all_clear import all_clear, undone_after_a_fault
from paddle_nvgpu._compat._probing import with_gradients
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

Original = Callable[..., Any]
LOOK_AHEAD = "paddle.incubate.LookAhead"


def _is_on_our_device(parameter: Any) -> bool:
    """A static graph's parameter has no place yet."""
    eager = paddle.in_dynamic_mode()
    return _places.is_ours(
        parameter.place if eager else paddle.framework._current_expected_place_()
    )


def _has_overflowed(optimizer: Any) -> bool:
    return bool(optimizer._get_auxiliary_var("found_inf"))


@fix.around("paddle.optimizer.Adamax._finish_update")
def _advance_powers(original: Original, self: Any, block: Any, parameters_and_grads: Any) -> None:
    group = parameters_and_grads if isinstance(parameters_and_grads, dict) else None
    pairs = parameters_and_grads if group is None else group["params"]
    stepped = [each for each, grad in pairs if grad is not None and not each.stop_gradient]
    if not (paddle.framework.in_dynamic_or_pir_mode() and all(map(_is_on_our_device, stepped))):
        original(self, block, parameters_and_grads)
        return
    powers = [self._get_accumulator_master(self._beta1_pow_acc_str, each) for each in stepped]
    if not paddle.in_dynamic_mode():
        beta1 = self._beta1 if group is None else group.get("beta1", self._default_dict["beta1"])
        for power in powers:  # a graph cannot ask about faults, but a step of SGD obeys them
            decrease = power - paddle.scale(power, beta1)
            paddle._C_ops.sgd_(power, paddle.ones([1], power.dtype), decrease, None, False)
    elif not _has_overflowed(self):
        with undone_after_a_fault(*powers):
            original(self, block, parameters_and_grads)


@fix.around(f"{LOOK_AHEAD}._increment_global_var")
def _count_step(original: Original, self: Any) -> None:
    original(self)
    if not (paddle.in_dynamic_mode() and _is_on_our_device(self._parameter_list[0])):
        return
    count = self._global_step_var
    skipped = 1 if _has_overflowed(self) else (~all_clear(count.place)).astype(count.dtype)
    paddle.assign(count - skipped, count)


@fix.around(f"{LOOK_AHEAD}._append_optimize_op")
def _look_ahead(original: Original, self: Any, block: Any, param_and_grad: Any) -> None:
    parameter = param_and_grad[0]
    if not (paddle.in_dynamic_mode() and _is_on_our_device(parameter)):
        original(self, block, param_and_grad)
        return
    with undone_after_a_fault(parameter, self._get_accumulator(self._slow_str, parameter)):
        original(self, block, param_and_grad)


@fix.probe
def _is_needed() -> bool:
    adamax = paddle.optimizer.Adamax(beta1=0.5, parameters=with_gradients(1))
    adamax._set_auxiliary_var("found_inf", True)
    adamax.step()
    return any(bool(power != 0.5) for power in adamax._accumulators["beta1_pow_acc"].values())
