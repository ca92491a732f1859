"""Gives the functions of `paddle.linalg` that are written in Python their conjugates, their
accuracy, and finite gradients at zeros and repeated singular values.
"""

from __future__ import annotations

import math
from typing import Any

import paddle
from paddle.utils.decorator_utils import ParamAliasDecorator

from paddle_nvgpu._compat.formulas._tools import (
    COMPLEXES,
    Original,
    are_tensors,
    filled,
    formula,
    is_ours,
    records_gradient,
    root,
    with_gradient_of,
)
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

# The terms of the exponential's series that each type needs for a matrix whose norm is below 2.
SERIES_TERMS = {paddle.float32: 14, paddle.float64: 23}
# By default `cdist` uses a matrix product for more points than this.
FEW_POINTS = 25


def _are_matrices(x: Any) -> bool:
    return are_tensors(x) and x.ndim >= 2 and 0 not in x.shape


def _are_square(x: Any) -> bool:
    return _are_matrices(x) and x.shape[-1] == x.shape[-2] > 0


def _adjoint(x: Any) -> Any:
    return (x.conj() if x.dtype in COMPLEXES else x).mT


@formula(fix, "paddle.linalg.pinv")
def _pinv(x: Any, rcond: Any = 1e-15, hermitian: bool = False, name: str | None = None) -> Any:
    if not _are_matrices(x):
        return NotImplemented
    if hermitian:
        values, left = paddle.linalg.eigh(x.detach())
        right = left
    else:
        left, values, right = paddle.linalg.svd(x.detach())
        right = _adjoint(right)
    sizes = values.abs()
    cutoff = paddle.to_tensor(rcond, values.dtype) * sizes.max(-1, keepdim=True)
    inverses = filled(1 / values, sizes <= cutoff, 0).unsqueeze(-2).astype(x.dtype)
    result = (right * inverses) @ _adjoint(left)
    if not records_gradient(x):
        return result

    # The factors have no gradient where values repeat. But for any bases B and C of the two ranges,
    # the result is C (B* x C)^-1 B*, and two of Newton's steps give that inverse's derivatives.
    if hermitian:
        known = (left * values.unsqueeze(-2).astype(x.dtype)) @ _adjoint(left)
        x = with_gradient_of((x + _adjoint(x)) / 2, known)
    columns, rows = _adjoint(x @ (right * inverses)), _adjoint(x) @ (left * inverses)
    core, inverse = columns @ x @ rows, paddle.diag_embed(inverses.squeeze(-2))
    for _ in range(2):
        inverse = inverse + inverse - inverse @ core @ inverse
    return with_gradient_of(rows @ inverse @ columns, result)


@fix.around("paddle.linalg.cond")
def _cond(original: Original, x: Any, p: Any = None, name: str | None = None) -> Any:
    if not (p == "fro" and is_ours(x) and _are_square(x)):
        return original(x, p, name)
    x = x / x.detach().abs().max([-2, -1], keepdim=True).astype(x.dtype)
    sizes = [each.abs().square().sum([-2, -1]).sqrt() for each in (x, x.inverse())]
    return sizes[0] * sizes[1]


@formula(fix, "paddle.linalg.cholesky_inverse")
def _cholesky_inverse(x: Any, upper: bool = False, name: str | None = None) -> Any:
    """Multiplying the factors first would square the condition number."""
    if x.ndim != 2 or not _are_square(x):
        return NotImplemented
    inverse = paddle.linalg.inv(x)
    return inverse @ _adjoint(inverse) if upper else _adjoint(inverse) @ inverse


@fix.around("paddle.linalg.lu_solve")
def _lu_solve(
    original: Original, b: Any, lu: Any, pivots: Any, trans: str = "N", name: str | None = None
) -> Any:
    if trans == "C" and is_ours(lu) and lu.dtype in COMPLEXES:
        lu = lu.conj()
    return original(b, lu, pivots, trans, name)


@formula(fix, "paddle.linalg.householder_product")
def _householder_product(x: Any, tau: Any, name: str | None = None) -> Any:
    """Paddle writes ones into the diagonal of `x`."""
    if not (_are_matrices(x) and tau.ndim == x.ndim - 1 and tau.shape[:-1] == x.shape[:-2]):
        return NotImplemented
    (rows, columns), count = x.shape[-2:], tau.shape[-1]
    if x.dtype != tau.dtype or not rows >= columns >= count >= 0:
        return NotImplemented
    identity = paddle.eye(rows, columns).astype(x.dtype)
    vectors, product = x.tril(-1) + identity, paddle.zeros_like(x) + identity
    for i in reversed(range(count)):
        vector, weight = vectors[..., i : i + 1], tau[..., i : i + 1].unsqueeze(-1)
        product = product - (weight * vector) @ (_adjoint(vector) @ product)
    return product


@fix.around("paddle.linalg.ormqr")
def _ormqr(
    original: Original,
    x: Any,
    tau: Any,
    y: Any,
    left: bool = True,
    transpose: bool = False,
    name: str | None = None,
) -> Any:
    if transpose and is_ours(x) and x.dtype in COMPLEXES:
        x, tau = x.conj(), tau.conj()
    return original(x, tau, y, left, transpose, name)


@formula(fix, "paddle.linalg.matrix_exp")
def _matrix_exp(x: Any, name: str | None = None) -> Any:
    """Paddle halves the matrix once too few times, and its gradient at zero is NaN."""
    if not _are_square(x) or x.dtype not in SERIES_TERMS or x.shape[-1] == 1:
        return NotImplemented
    norm = x.detach().abs().sum(-2, keepdim=True).max(-1, keepdim=True)
    halvings = filled(norm, (norm < 1) | ~norm.isfinite(), 1).log2().floor()
    small = x * paddle.full_like(halvings, 0.5) ** halvings
    result = identity = paddle.eye(x.shape[-1], dtype=x.dtype)
    for k in range(SERIES_TERMS[x.dtype], 0, -1):
        result = identity + small @ result / k

    def square(left: Any, result: Any) -> tuple[Any, Any]:
        return left - 1, paddle.where((left > 0).expand_as(result), result @ result, result)

    if paddle.in_dynamic_mode():  # where Paddle's loop would overwrite what the gradient needs
        for _ in range(int(halvings.max())):
            halvings, result = square(halvings, result)
        return result
    loop = paddle.static.nn.while_loop(lambda left, _: left.max() > 0, square, [halvings, result])
    return loop[1]


@fix.around("paddle.linalg.vector_norm")
@ParamAliasDecorator({"p": ["ord"], "axis": ["dim"]})
def _vector_norm(
    original: Original,
    x: Any,
    p: Any = 2.0,
    axis: Any = None,
    keepdim: bool = False,
    *args: Any,
    out: Any = None,
    **kwargs: Any,
) -> Any:
    """Several axes become one, for which there is a kernel whose powers cannot overflow."""
    several = isinstance(axis, list | tuple) and len(axis) > 1 and p not in (0, math.inf, -math.inf)
    if not (several and is_ours(x) and all(-x.ndim <= each < x.ndim for each in axis)):
        return original(x, p, axis, keepdim, *args, out=out, **kwargs)
    axes = sorted({each % x.ndim for each in axis})
    kept = [each for each in range(x.ndim) if each not in axes]
    norm = original(x.transpose(kept + axes).flatten(len(kept)), p, -1, False, *args, **kwargs)
    norm = norm.unsqueeze(axes) if keepdim else norm
    if out is not None:
        paddle.assign(norm, out)
    return norm


@formula(fix, "paddle.inner")
def _inner(x: Any, y: Any, name: str | None = None) -> Any:
    """If either has one element, Paddle keeps the axis that is to be summed."""
    if not (are_tensors(x, y) and x.shape[-1:] == y.shape[-1:] == [1] and paddle.in_dynamic_mode()):
        return NotImplemented
    return paddle.outer(x, y).reshape(x.shape[:-1] + y.shape[:-1])


@fix.around("paddle.cdist")
def _cdist(
    original: Original,
    x: Any,
    y: Any,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
    name: str | None = None,
) -> Any:
    if not (is_ours(x) and is_ours(y) and min(x.ndim, y.ndim) >= 2 and x.shape[-1] == y.shape[-1]):
        return original(x, y, p, compute_mode, name)
    if 0 in x.shape or 0 in y.shape:
        return x @ y.mT  # zeros, with the batch's axes, which Paddle drops
    by_product = {
        "use_mm_for_euclid_dist": True,
        "use_mm_for_euclid_dist_if_necessary": max(x.shape[-2], y.shape[-2]) > FEW_POINTS,
    }
    if p != 2 or not by_product.get(compute_mode):
        return original(x, y, p, compute_mode, name)
    # Far from the origin, the three terms would cancel.
    centre = y.detach().mean(-2, keepdim=True)
    centre = filled(centre, ~centre.isfinite(), 0)
    x, y = x - centre, y - centre
    squares = x.square().sum(-1, keepdim=True) + y.square().sum(-1).unsqueeze(-2)
    return root(paddle.nn.functional.relu(squares + (x * -2) @ y.mT))


@fix.probe
def _is_needed() -> bool:
    inverse = paddle.linalg.pinv(paddle.to_tensor([[1j]]))
    return bool(abs(inverse.item() + 1j) > 0.01)
