"""Clips all gradients by their global norm in a few launches, where Paddle takes several each."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import paddle

from paddle_nvgpu import _backend
from paddle_nvgpu._compat._probing import kernels_run, with_gradients
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.SPEED)

# What clip_grad_norm_ adds to the norm before it divides by it.
EPSILON = 1e-6


def _clip(gradients: list[paddle.Tensor], limit: float, epsilon: float) -> paddle.Tensor | None:
    """Returns the norm, or None if the gradients are left to Paddle, as float64 ones are."""
    if not gradients or not gradients[0].place.is_custom_place() or not limit > 0:
        return None
    norm = paddle.empty([], "float32")
    return norm if _backend.native().clip_by_global_norm(gradients, limit, epsilon, norm) else None


@fix.around("paddle.nn.ClipGradByGlobalNorm._dygraph_clip")
def _clip_for_an_optimizer(original: Callable[..., Any], self: Any, params_grads: Any) -> Any:
    pairs = [(parameter, grad) for parameter, grad in params_grads if grad is not None]
    clipped = [grad for owner, grad in pairs if getattr(owner, "need_clip", True) is not False]
    if self.should_comm_on_shard_dim or _clip(clipped, self.clip_norm, epsilon=0.0) is None:
        return original(self, params_grads)
    return pairs


@fix.around("paddle.nn.utils.clip_grad_norm_")
def _clip_grad_norm(
    original: Callable[..., Any],
    parameters: Iterable[paddle.Tensor] | paddle.Tensor,
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
) -> Any:
    if paddle.in_dynamic_mode() and norm_type == 2 and not error_if_nonfinite:
        parameters = [parameters] if isinstance(parameters, paddle.Tensor) else list(parameters)
        gradients = [grad for each in parameters if (grad := each._grad_ivar()) is not None]
        if (norm := _clip(gradients, float(max_norm), EPSILON)) is not None:
            return norm
    return original(parameters, max_norm, norm_type, error_if_nonfinite)


@fix.probe
def _is_needed() -> bool:
    parameters = with_gradients(20)
    return kernels_run(lambda: paddle.nn.utils.clip_grad_norm_(parameters, 1.0)).total() >= 20
