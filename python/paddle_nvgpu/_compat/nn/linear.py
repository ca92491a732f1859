"""Makes `linear` add its bias inside the matrix product, which Paddle does only in CUDA builds.

Paddle's second derivative of that op is wrong in eager mode and missing in a graph, so both follow.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import paddle
from paddle import _C_ops
from paddle.base.data_feeder import convert_dtype

from paddle_nvgpu import _backend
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
GRADIENT_OP = "pd_op.linear_v2_grad"

_flags = paddle.base.core.globals()


def _is_plain_layer(weight: Any, bias: Any) -> bool:
    """Paddle's own function also takes batches of weights, and any bias that broadcasts."""
    dtype = weight.dtype
    return weight.ndim == 2 and bias.shape == weight.shape[1:] and bias.dtype == dtype in FLOATS


def _may_be_exported(weight: Any) -> bool:
    """Converters and Paddle's passes know `matmul` and `add`, so a float32 graph keeps those."""
    if paddle.in_dynamic_mode() or is_autocast_on() or not paddle.is_grad_enabled():
        return False
    return convert_dtype(weight.dtype) in ("float32", "float64")


@fix.around("paddle.nn.functional.linear")
def _linear(
    original: Callable[..., Any], x: Any, weight: Any, bias: Any = None, name: str | None = None
) -> Any:
    fits = (
        bias is not None
        and runs_on_device(x)
        and _is_plain_layer(weight, bias)
        and x.dtype in FLOATS
    )
    if fits and not (_flags["FLAGS_use_legacy_linear"] or _may_be_exported(weight)):
        return _C_ops.linear_v2(x, weight, bias, False)
    return original(x, weight, bias, name)


def _rows(x: Any) -> Any:
    """`flatten` has no second derivative."""
    *others, width = x.shape
    return x if x.ndim == 2 else x.reshape([-1 if -1 in others else math.prod(others), width])


def _weight_gradient(x: Any, dout: Any, transposed: bool) -> Any:
    left, right = (dout, x) if transposed else (x, dout)
    return paddle.matmul(_rows(left), _rows(right), transpose_x=True)


def _gradients(x: Any, weight: Any, dout: Any, transposed: bool, wanted: Any) -> tuple[Any, ...]:
    """What `linear_v2_grad` computes, by ops that can be differentiated again."""
    if is_autocast_on():
        with paddle.amp.auto_cast(enable=False):
            return _gradients(x, weight, dout, transposed, wanted)
    return (
        _C_ops.matmul(dout, weight, False, not transposed) if wanted[0] else None,
        _weight_gradient(x, dout, transposed) if wanted[1] else None,
        _rows(dout).sum(0) if wanted[2] else None,
    )


@fix.setup()
def _differentiate_in_eager_mode() -> None:
    _backend.native().differentiate_linear_with(_gradients)


@fix.around("paddle.base.core.has_vjp")
def _has_rule_in_a_graph(original: Callable[[Any], bool], op: Any) -> bool:
    return original(op) or op.name() == GRADIENT_OP


@fix.around("paddle.base.core.call_vjp")
def _differentiate_in_a_graph(original: Callable[..., Any], op: Any, *arguments: Any) -> Any:
    """Each argument has a list for each of the op's inputs or results."""
    if op.name() != GRADIENT_OP:
        return original(op, *arguments)
    ([x], [weight], _, [dout]), _, ([ddx], [ddweight], [ddbias]), unwanted = arguments
    transposed = op.attrs()["transpose_weight"]
    dx, dweight, terms = None, None, []
    with paddle.amp.auto_cast(enable=False):
        if _is_given(ddx):
            dweight = _weight_gradient(ddx, dout, transposed)
            terms.append(paddle.matmul(ddx, weight, transpose_y=transposed))
        if _is_given(ddweight):
            dx = paddle.matmul(dout, ddweight, transpose_y=not transposed)
            terms.append(paddle.matmul(x, ddweight, transpose_y=transposed))
        if _is_given(ddbias):
            terms.append(ddbias.expand_as(dout))
        found = (dx, dweight, sum(terms[1:], terms[0]))  # the bias gives only its shape
    return [[None if stop else each] for each, [stop] in zip(found, unwanted, strict=True)]


def _is_given(gradient: Any) -> bool:
    return gradient is not None and gradient.initialized()


@fix.probe
def _is_needed() -> bool:
    x = paddle.ones([2, 2])
    return "linear_v2" not in kernels_run(lambda: paddle.nn.functional.linear(x, x, x[0]))
