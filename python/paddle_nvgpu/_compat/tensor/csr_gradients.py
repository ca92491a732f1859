"""Gives gradients to the conversions to and from CSR, which Paddle has only for COO."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle import _C_ops

from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)

Function = Callable[..., Any]


class _Conversion(paddle.autograd.PyLayer):
    @staticmethod
    def forward(context: Any, x: Any, convert: Function, convert_back: Function) -> Any:
        context.convert_back = convert_back
        return convert(x)

    @staticmethod
    def backward(context: Any, gradient: Any) -> Any:
        return context.convert_back(gradient)


def _is_recorded(x: Any) -> bool:
    return bool(
        isinstance(x, paddle.Tensor)
        and not x.stop_gradient
        and paddle.is_grad_enabled()
        and x.place.is_custom_place()
    )


def _with_values(x: Any, values: Any) -> Any:
    return paddle.sparse.sparse_csr_tensor(x.crows(), x.cols(), values, x.shape, place=x.place)


@fix.around("paddle._C_ops.sparse_to_dense")
def _to_dense(original: Function, x: Any) -> Any:
    if not (_is_recorded(x) and x.is_sparse_csr()):
        return original(x)
    return _Conversion.apply(x, original, lambda gradient: _C_ops.sparse_mask_as(gradient, x))


@fix.around("paddle._C_ops.sparse_values")
def _values(original: Function, x: Any) -> Any:
    if not (_is_recorded(x) and x.is_sparse_csr()):
        return original(x)
    return _Conversion.apply(x, original, lambda gradient: _with_values(x, gradient))


@fix.around("paddle._C_ops.sparse_to_sparse_coo")
def _to_coo(original: Function, x: Any, sparse_dim: int) -> Any:
    if not (_is_recorded(x) and x.is_sparse_csr()):
        return original(x, sparse_dim)
    return _Conversion.apply(x, lambda x: original(x, sparse_dim), _C_ops.sparse_to_sparse_csr)


@fix.around("paddle._C_ops.sparse_to_sparse_csr", "paddle.Tensor.to_sparse_csr")
def _to_csr(original: Function, x: Any) -> Any:
    if not _is_recorded(x) or x.is_sparse_csr():
        return original(x)
    rank = x.ndim
    back = (
        (lambda gradient: gradient.to_sparse_coo(rank)) if x.is_sparse() else _C_ops.sparse_to_dense
    )
    result = _Conversion.apply(x, original, back)
    result.retain_grads()  # Paddle's is a leaf, so programs read its grad
    return result


@fix.around("paddle._C_ops.sparse_coalesce")
def _coalesce(original: Function, x: Any) -> Any:
    """The gradient of a sum looks up each of its input's entries."""
    if not _is_recorded(x):
        return original(x)
    return _Conversion.apply(
        x, original, lambda gradient: _C_ops.sparse_add_grad(x, x, gradient)[0]
    )


@fix.probe
def _is_needed() -> bool:
    x = paddle.eye(2).to_sparse_csr()
    x.stop_gradient = False
    return raises(x.to_dense().sum().backward, "to_dense_grad")
