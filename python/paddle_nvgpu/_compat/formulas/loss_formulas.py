"""Mends the losses and similarities whose Python overflows, miscounts or drops a gradient."""

from __future__ import annotations

import math
from typing import Any

import paddle
import paddle.nn.functional as F
from paddle.utils.decorator_utils import param_one_alias

from paddle_nvgpu._compat.formulas._tools import (
    FLOATS,
    Original,
    formula,
    is_ours,
    records_gradient,
    reduced,
    root,
    with_gradient_of,
)
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

# What Paddle's cosine_embedding_loss adds to each squared length.
LEAST_SQUARE = 1e-11


@formula(fix, "paddle.nn.functional.soft_margin_loss")
def _soft_margin_loss(
    input: Any, label: Any, reduction: str = "mean", name: str | None = None
) -> Any:
    if input.shape != label.shape:
        return NotImplemented
    return reduced(-F.log_sigmoid(label.astype(input.dtype) * input), reduction)


@fix.around("paddle.nn.functional.gaussian_nll_loss")
def _gaussian_nll_loss(
    original: Original,
    input: Any,
    label: Any,
    variance: Any,
    full: bool = False,
    epsilon: float = 1e-6,
    reduction: str = "mean",
    name: str | None = None,
) -> Any:
    """Paddle clips the variance under `no_grad`, so that it is never trained."""
    checked = original(input, label, variance, full, epsilon, reduction, name)
    if not (is_ours(variance) and records_gradient(variance)):
        return checked
    if variance.ndim < input.ndim:
        variance = variance.unsqueeze(-1)
    variance = with_gradient_of(variance, variance.clip(min=epsilon))
    terms = variance.log() + (input - label).square() / variance
    return reduced(0.5 * (terms + math.log(2 * math.pi) if full else terms), reduction)


@formula(fix, "paddle.nn.functional.cosine_similarity")
@param_one_alias(["axis", "dim"])
def _cosine_similarity(x1: Any, x2: Any, axis: int = 1, eps: float = 1e-8) -> Any:
    """Paddle multiplies the squared lengths, which overflows float32 from lengths of 5e9."""
    if x1.dtype not in FLOATS or x1.ndim != x2.ndim or x1.shape[axis] != x2.shape[axis]:
        return NotImplemented
    lengths = root((x1 * x1).sum(axis)) * root((x2 * x2).sum(axis))
    return (x1 * x2).sum(axis) / lengths.clip(min=eps)


@formula(fix, "paddle.nn.functional.cosine_embedding_loss")
def _cosine_embedding_loss(
    input1: Any,
    input2: Any,
    label: Any,
    margin: float = 0,
    reduction: str = "mean",
    name: str | None = None,
) -> Any:
    fits = label.ndim == 1 and input1.shape == input2.shape and input1.ndim <= 2
    if not fits or input1.dtype not in (paddle.float32, paddle.float64):
        return NotImplemented
    first, second = ((x.square().sum(-1) + LEAST_SQUARE).sqrt() for x in (input1, input2))
    cosine = (input1 * input2).sum(-1) / (first * second)
    unlike = paddle.where(label == -1, (cosine - margin).clip(min=0), paddle.zeros_like(cosine))
    return reduced(paddle.where(label == 1, 1 - cosine, unlike), reduction)


@formula(fix, "paddle.nn.functional.sigmoid_focal_loss")
def _sigmoid_focal_loss(
    logit: Any,
    label: Any,
    normalizer: Any = None,
    alpha: float = 0.25,
    gamma: float = 2.0,
    reduction: str = "sum",
    name: str | None = None,
) -> Any:
    """Paddle's chance of a miss rounds to 0, where its root has no slope."""
    if normalizer is not None and normalizer.ndim > 1:
        return NotImplemented
    loss = paddle._C_ops.sigmoid_cross_entropy_with_logits(logit, label, None, False, -100)
    miss = label * F.sigmoid(-logit) + (1 - label) * F.sigmoid(logit)
    miss = miss.clip(min=paddle.finfo(miss.dtype).tiny)
    loss = (alpha * label + (1 - alpha) * (1 - label)) * miss**gamma * loss
    return reduced(loss if normalizer is None else loss / normalizer, reduction)


@fix.probe
def _is_needed() -> bool:
    return bool(F.soft_margin_loss(paddle.full([1], -100.0), paddle.ones([1])).isinf())
