"""Sends the fused linear and residual layers of `paddle.incubate` to ops that `to_static` fuses.

These also obey autocast and take any width, which `fused_gemm_epilogue` does not.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle.nn import functional

from paddle_nvgpu._compat._placement import runs_on_device
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)

Function = Callable[..., Any]


@fix.around("paddle.incubate.nn.functional.fused_matmul_bias")
def _matmul_bias(
    original: Function,
    x: Any,
    y: Any,
    bias: Any = None,
    transpose_x: bool = False,
    transpose_y: bool = False,
    name: str | None = None,
) -> Any:
    if bias is None or not runs_on_device(x):
        return original(x, y, bias, transpose_x, transpose_y, name)
    if not (transpose_x or transpose_y):
        return functional.linear(x, y, bias)
    product = paddle.matmul(x, y, transpose_x, transpose_y)
    return product + bias.astype(product.dtype)


@fix.around("paddle.incubate.nn.functional.fused_linear_activation")
def _linear_activation(
    original: Function,
    x: Any,
    y: Any,
    bias: Any,
    trans_x: bool = False,
    trans_y: bool = False,
    activation: str | None = None,
) -> Any:
    if not runs_on_device(x):
        return original(x, y, bias, trans_x, trans_y, activation)
    if activation not in (None, "none", "relu", "gelu"):
        raise ValueError(
            f"fused_linear_activation: activation must be relu, gelu or None, not {activation!r}"
        )
    out = paddle.incubate.nn.functional.fused_matmul_bias(x, y, bias, trans_x, trans_y)
    if activation == "gelu":
        return functional.gelu(out, approximate=True)  # as cuBLASLt computes it
    return functional.relu(out) if activation == "relu" else out


@fix.around("paddle.incubate.nn.functional.fused_bias_dropout_residual_layer_norm")
def _bias_dropout_residual_layer_norm(
    original: Function,
    x: Any,
    residual: Any,
    bias: Any = None,
    ln_scale: Any = None,
    ln_bias: Any = None,
    dropout_rate: float = 0.5,
    ln_epsilon: float = 1e-5,
    training: bool = True,
    mode: Any = "upscale_in_train",
    name: str | None = None,
) -> Any:
    if not runs_on_device(x):
        options = (dropout_rate, ln_epsilon, training, mode, name)
        return original(x, residual, bias, ln_scale, ln_bias, *options)
    biased = x if bias is None else x + bias.astype(x.dtype)
    total = residual + functional.dropout(biased, dropout_rate, training=training, mode=mode)
    return functional.layer_norm(total, x.shape[-1], ln_scale, ln_bias, ln_epsilon)


@fix.probe
def _is_needed() -> bool:
    x, fused = paddle.ones([2, 2]), paddle.incubate.nn.functional
    return raises(lambda: fused.fused_bias_dropout_residual_layer_norm(x, x), "not registered")
