"""Clips all gradients by their global norm in a few launches, where Paddle takes several each."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

import paddle

from paddle_nvgpu import _backend

# What clip_grad_norm_ adds to the norm before it divides by it.
EPSILON = 1e-6


def _clip(gradients: list[paddle.Tensor], limit: float, epsilon: float) -> paddle.Tensor | None:
    """Returns the norm, or None if the gradients are left to Paddle, as float64 ones are."""
    if not gradients or not gradients[0].place.is_custom_place() or not limit > 0:
        return None
    norm = paddle.empty([], "float32")
    return norm if _backend.native().clip_by_global_norm(gradients, limit, epsilon, norm) else None


def _for_optimizers(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def dygraph_clip(self: paddle.nn.ClipGradByGlobalNorm, params_grads: Any) -> Any:
        pairs = [(parameter, grad) for parameter, grad in params_grads if grad is not None]
        clipped = [grad for owner, grad in pairs if getattr(owner, "need_clip", True) is not False]
        if self.should_comm_on_shard_dim or _clip(clipped, self.clip_norm, 0.0) is None:
            return original(self, params_grads)
        return pairs

    return dygraph_clip


def _in_place(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def clip_grad_norm_(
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

    return clip_grad_norm_


def apply() -> None:
    clipper = paddle.nn.ClipGradByGlobalNorm
    clipper._dygraph_clip = _for_optimizers(clipper._dygraph_clip)
    paddle.nn.utils.clip_grad_norm_ = _in_place(paddle.nn.utils.clip_grad_norm_)
