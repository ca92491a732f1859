"""Gives `linalg.eig` of a real matrix a gradient in eager mode.

Paddle's kernel returns a complex one, which autograd can make real only on the CPU and under CUDA.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._compat._placement import is_eager_on_device
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)


class _RealEig(paddle.autograd.PyLayer):
    @staticmethod
    def forward(context: Any, eig: Callable[[Any], Any], a: Any) -> Any:
        values, vectors = eig(a)
        # The results themselves would hold the context that holds them, and never be freed.
        context.save_for_backward(values.clone(), vectors.clone())
        return values, vectors

    @staticmethod
    def backward(context: Any, dvalues: Any, dvectors: Any) -> Any:
        if paddle.is_grad_enabled():
            raise RuntimeError("eig has no second derivative, so create_graph must be False")
        return paddle._C_ops.eig_grad(*context.saved_tensor(), dvalues, dvectors).real()


@fix.around("paddle._C_ops.eig")
def _eig(original: Callable[[Any], Any], a: Any) -> Any:
    if is_eager_on_device(a) and not a.stop_gradient and not a.is_complex():
        return _RealEig.apply(original, a)
    return original(a)


@fix.probe
def _is_needed() -> bool:
    a = paddle.eye(2).requires_grad_()
    values, vectors = paddle.linalg.eig(a)
    return raises((values.abs().sum() + vectors.abs().sum()).backward, "casting data type")
