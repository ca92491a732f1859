"""Adds L2 decay to all gradients in a few launches, where Paddle takes two ops each."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle.optimizer import Optimizer
from paddle.regularizer import L2Decay

from paddle_nvgpu import _backend
from paddle_nvgpu._compat._probing import kernels_run, with_gradients
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.SPEED)

Pairs = list[tuple[Any, Any]]


@fix.around("paddle.optimizer.Optimizer.append_regularization_ops")
def _together(
    original: Callable[..., Pairs],
    self: Optimizer,
    parameters_and_grads: Pairs,
    regularization: Any = None,
) -> Pairs:
    usual = type(self)._create_regularization_of_grad is Optimizer._create_regularization_of_grad
    if not (usual and paddle.in_dynamic_mode()):
        return original(self, parameters_and_grads, regularization)

    pairs, rows = list(parameters_and_grads), []
    results = []
    for parameter, grad in pairs:
        own = getattr(parameter, "regularizer", None)
        decay = regularization if own is None else own
        if grad is None or decay is None:
            results.append((parameter, grad))
        elif type(decay) is L2Decay:
            results.append((parameter, grad.detach()))  # far quicker than paddle.Tensor()
            rows.append((parameter, grad, decay._coeff, results[-1][1]))
        else:
            return original(self, pairs, regularization)
    if rows and not _backend.native().add_weight_decay(rows):
        return original(self, pairs, regularization)
    return results


@fix.probe
def _is_needed() -> bool:
    sgd = paddle.optimizer.SGD(parameters=with_gradients(3), weight_decay=0.5)
    return kernels_run(sgd.step)["add_n"] == 3
