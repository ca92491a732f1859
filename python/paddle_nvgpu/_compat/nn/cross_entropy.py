"""Takes the needless work out of `cross_entropy` with hard labels and no class weights.

Autocast copies bfloat16 logits to float32 first, which moves 3.5 times the bytes, although our
kernel computes in float32 anyway. Float16 keeps the copy: small probabilities, which are saved for
the gradient, would underflow in it. Paddle also runs three ops on the labels that only weights use.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import cast

import paddle
from paddle.base.core import AmpLevel
from paddle.base.framework import _dygraph_tracer
from paddle.utils.decorator_utils import ParamAliasDecorator

from paddle_nvgpu._compat._placement import is_autocast_on, is_eager_on_device
from paddle_nvgpu._compat._probing import kernels_run
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.SPEED)

# The kernel's name in autocast's lists.
OP = "softmax_with_cross_entropy"


def _autocast_widens(logits: paddle.Tensor) -> bool:
    if not is_autocast_on() or logits.dtype != paddle.bfloat16:
        return False
    return OP in _dygraph_tracer()._get_amp_op_list()[1]


def _without_autocast(loss: Callable[[], paddle.Tensor]) -> paddle.Tensor:
    """The loss of bfloat16 logits is float32 all the same."""
    tracer = _dygraph_tracer()
    level, tracer._amp_level = tracer._amp_level, AmpLevel.O0
    try:
        return loss()
    finally:
        tracer._amp_level = level


def _mean_of_all(logits: paddle.Tensor, label: paddle.Tensor, ignore_index: int) -> paddle.Tensor:
    if label.ndim < logits.ndim:
        label = paddle._C_ops.unsqueeze(label, [-1])
    run = paddle._C_ops.cross_entropy_with_softmax
    return paddle._C_ops.mean_all(run(logits, label, False, True, True, ignore_index, -1)[1])


@fix.rebuilds("paddle.nn.functional.cross_entropy")
def _trimmed(original: Callable[..., paddle.Tensor]) -> Callable[..., paddle.Tensor]:
    @ParamAliasDecorator({"label": ["target"]})
    def cross_entropy(
        input: paddle.Tensor,
        label: paddle.Tensor,
        weight: paddle.Tensor | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        soft_label: bool = False,
        axis: int = -1,
        use_softmax: bool = True,
        label_smoothing: float = 0.0,
        name: str | None = None,
    ) -> paddle.Tensor:
        options = (ignore_index, reduction, soft_label, axis, use_softmax, label_smoothing, name)
        loss = functools.partial(original, input, label, weight, *options)
        plain = weight is None and use_softmax and not soft_label and not label_smoothing
        if not (plain and paddle.in_dynamic_mode() and is_eager_on_device(input)):
            return loss()
        # Paddle's mean leaves ignored rows out of its count only if their label is not negative.
        is_mean_of_all = reduction == "mean" and ignore_index < 0 and 0 not in input.shape
        if is_mean_of_all and axis == -1 and input.ndim > 0 and input.ndim - label.ndim in (0, 1):
            loss = functools.partial(_mean_of_all, input, label, ignore_index)
        return _without_autocast(loss) if _autocast_widens(input) else loss()

    return cast("Callable[..., paddle.Tensor]", cross_entropy)


@fix.probe
def _is_needed() -> bool:
    logits, label = paddle.ones([1, 2]), paddle.zeros([1], "int64")
    return "not_equal" in kernels_run(lambda: paddle.nn.functional.cross_entropy(logits, label))
