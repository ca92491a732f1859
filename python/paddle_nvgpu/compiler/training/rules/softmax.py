"""Softmax, whose neighbours decide what becomes of it, and its logarithm."""

from __future__ import annotations

from paddle_nvgpu.compiler.lowering.site import Unsupported
from paddle_nvgpu.compiler.nodes import Constant, Node, Softmax
from paddle_nvgpu.compiler.training.nodes import SoftmaxGradient
from paddle_nvgpu.compiler.training.rules.site import Results, TrainingSite, rule
from paddle_nvgpu.compiler.training.softmax import TOO_LONG, are_short_rows


def _rows(site: TrainingSite) -> Node:
    x = site.real(0)
    if x.rank == 0 or site.setting("axis") not in (-1, x.rank - 1) or isinstance(x, Constant):
        raise Unsupported("it is not along the last axis of data")
    return x


@rule("softmax")
def _softmax(site: TrainingSite) -> Results:
    x = _rows(site)
    return Softmax(site.like.dtype, x.shape, [x], site.op.position, x.rank - 1)


@rule("softmax_grad")
def _softmax_grad(site: TrainingSite) -> Results:
    out = _rows(site)
    return SoftmaxGradient(site.like.dtype, out.shape, [out, site.real(1)], site.op.position)


def _short_rows(site: TrainingSite) -> Node:
    if not are_short_rows(x := _rows(site)):
        raise Unsupported(TOO_LONG)
    return x


@rule("log_softmax")
def _log_softmax(site: TrainingSite) -> Results:
    x = _short_rows(site)
    below_peak = site.formula("subtract", x, site.reduced("max", x, [-1]))
    total = site.reduced("sum", site.formula("exp", below_peak), [-1])
    return site.formula("subtract", below_peak, site.formula("log", total))


@rule("log_softmax_grad")
def _log_softmax_grad(site: TrainingSite) -> Results:
    chances, dout = site.formula("exp", _short_rows(site)), site.real(1)
    if dout.shape != chances.shape:
        raise Unsupported("its gradient has an unusual shape")
    return site.formula(
        "subtract", dout, site.formula("multiply", chances, site.reduced("sum", dout, [-1]))
    )
