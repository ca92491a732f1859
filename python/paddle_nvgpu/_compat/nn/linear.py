"""Makes `linear` add its bias inside the matrix product, which Paddle does only in CUDA builds."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle import _C_ops
from paddle.base.data_feeder import convert_dtype

from paddle_nvgpu._compat._placement import is_autocast_on, runs_on_device
from paddle_nvgpu._compat._probing import kernels_run
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.SPEED)

# Eager tensors and a graph's values name their dtypes differently.
FLOATS = frozenset(
    getattr(dtypes, name)
    for dtypes, names in (
        (paddle, ("float16", "bfloat16", "float32", "float64")),
        (paddle.base.core.DataType, ("FLOAT16", "BFLOAT16", "FLOAT32", "FLOAT64")),
    )
    for name in names
)
# An attribute of a bias: whether its latest use with gradients was in `linear_v2`.
WAS_FUSED = "_nvgpu_was_fused"

_flags = paddle.base.core.globals()


def _is_plain_layer(weight: Any, bias: Any) -> bool:
    """Paddle's own function also takes batches of weights, and any bias that broadcasts."""
    dtype = weight.dtype
    return weight.ndim == 2 and bias.shape == weight.shape[1:] and bias.dtype == dtype in FLOATS


def _may_need_second_derivatives(x: Any, weight: Any, bias: Any) -> bool:
    """Paddle's rule for `linear_v2` fails in a graph, on a vector, and for parameters' gradients.

    A forward pass cannot know what will be asked of it, so only mixed precision, which is chosen
    for speed, gives them up.
    """
    if not paddle.is_grad_enabled():
        return False
    # `_grad` could not tell that the term of a computed bias is wanted, and so could not refuse.
    if x.ndim == 1 or (paddle.in_dynamic_mode() and not bias.is_leaf):
        return True
    if is_autocast_on() or convert_dtype(weight.dtype) not in ("float32", "float64"):
        return False
    return not (paddle.in_dynamic_mode() and weight.stop_gradient and bias.stop_gradient)


@fix.around("paddle.nn.functional.linear")
def _linear(
    original: Callable[..., Any], x: Any, weight: Any, bias: Any = None, name: str | None = None
) -> Any:
    fits = bias is not None and runs_on_device(x) and _is_plain_layer(weight, bias)
    fuses = fits and not (
        _flags["FLAGS_use_legacy_linear"] or _may_need_second_derivatives(x, weight, bias)
    )
    if fits and paddle.in_dynamic_mode() and paddle.is_grad_enabled():
        setattr(bias, WAS_FUSED, fuses)
    if fuses:
        return _C_ops.linear_v2(x, weight, bias, False)
    return original(x, weight, bias, name)


def _refuse(_: paddle.Tensor) -> None:
    raise RuntimeError(
        "In mixed precision, the gradient of a linear layer's bias cannot be differentiated again. "
        "Run with FLAGS_use_legacy_linear=1, or in float32."
    )


@fix.around("paddle.grad")
def _grad(
    original: Callable[..., Any], outputs: Any, inputs: Any, *args: Any, **kwargs: Any
) -> Any:
    """Paddle's second derivative of `linear_v2` would leave out the bias's term without a word."""
    gradients = original(outputs, inputs, *args, **kwargs)
    if paddle.in_dynamic_mode():
        tensors = inputs if isinstance(inputs, list | tuple) else [inputs]
        for tensor, gradient in zip(tensors, gradients, strict=False):
            if getattr(tensor, WAS_FUSED, False) and not getattr(gradient, "stop_gradient", True):
                gradient.register_hook(_refuse)
    return gradients


@fix.probe
def _is_needed() -> bool:
    x = paddle.ones([2, 2])
    return "linear_v2" not in kernels_run(lambda: paddle.nn.functional.linear(x, x, x[0]))
