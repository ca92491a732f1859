"""Makes `cross_entropy` obey `ignore_index` and `axis` when its labels are smoothed or soft.

Paddle looks for the ignored label among the smoothed ones, and so divides the mean by the number
of classes as well. It smooths and weighs along the last axis, wherever the classes are.
"""

from __future__ import annotations

from typing import Any

import paddle
from paddle.utils.decorator_utils import ParamAliasDecorator

from paddle_nvgpu._compat.formulas._tools import FLOATS, Original, filled, is_ours, reduced
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT, after=["cross_entropy"])


@fix.rebuilds("paddle.nn.functional.cross_entropy")
def _rebuilt(original: Original) -> Original:
    @ParamAliasDecorator({"label": ["target"]})
    def general(
        input: Any,
        label: Any,
        weight: Any = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        soft_label: bool = False,
        axis: int = -1,
        use_softmax: bool = True,
        label_smoothing: float = 0.0,
        name: str | None = None,
    ) -> Any:
        def paddles(input: Any, label: Any, ignored: int, reduction: str, axis: int) -> Any:
            options = soft_label, axis, use_softmax, label_smoothing, name
            return original(input, label, weight, ignored, reduction, *options)

        is_soft = soft_label or label_smoothing > 0
        if not (is_soft and is_ours(input) and input.ndim and 0 not in input.shape):
            return paddles(input, label, ignore_index, reduction, axis)
        is_hard = label.dtype not in FLOATS and label_smoothing > 0
        if is_hard and label.ndim == input.ndim:
            is_hard = label.shape[axis] == 1 != input.shape[axis]
            label = label.squeeze(axis) if is_hard else label
        if soft_label and ignore_index > 0:
            return paddles(input, label, ignore_index, reduction, axis)  # which refuses that
        is_moved = axis not in (-1, input.ndim - 1)
        if is_moved:
            input = input.moveaxis(axis, -1)
            label = label.moveaxis(axis, -1) if label.ndim == input.ndim else label
        if not is_hard:
            loss = paddles(input, label, -100, reduction, -1)
            return loss.moveaxis(-1, axis) if is_moved and loss.ndim == input.ndim else loss

        is_ignored = label == ignore_index
        label = filled(label, is_ignored, 0)
        loss = paddles(input, label, -100, "none", -1)
        is_ignored = is_ignored.unsqueeze(-1)
        loss = filled(loss, is_ignored, 0)
        if reduction != "mean":
            return loss.moveaxis(-1, axis) if reduction == "none" else reduced(loss, reduction)
        if weight is None and ignore_index < 0:
            return loss.mean()  # of all rows, as without smoothing
        wide = paddle.float64 if loss.dtype == paddle.float64 else paddle.float32
        shares = (~is_ignored).astype(wide)
        if weight is not None:
            chosen = paddle.gather_nd(weight, label.unsqueeze(-1)).unsqueeze(-1)
            smoothed = (1 - label_smoothing) * chosen + label_smoothing * weight.mean()
            shares = shares * smoothed.astype(wide)
        total = shares.sum()
        return (loss.sum(dtype=wide) / filled(total, total == 0, 1)).astype(loss.dtype)

    def cross_entropy(*args: Any, **kwargs: Any) -> Any:
        """Hard labels, which most programs have, pass by at little cost."""
        is_soft = len(args) > 5 or kwargs.get("soft_label") or kwargs.get("label_smoothing")
        return (general if is_soft else original)(*args, **kwargs)

    return cross_entropy


@fix.probe
def _is_needed() -> bool:
    logits, label = paddle.zeros([1, 4]), paddle.ones([1], "int64")
    loss = paddle.nn.functional.cross_entropy(logits, label, ignore_index=0, label_smoothing=0.1)
    return float(loss) < 1
