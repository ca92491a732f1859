"""Elementwise functions, reductions and scans, alone and with backward."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import paddle
import torch

from benchmarks.harness import Case, Pair, uniform
from benchmarks.layer_ops import OwnGradient

SHAPE = (16384, 4096)
# A product of more factors would leave the range of float32.
FACTORS = 64
BINS = 100

# Each takes the framework and two tensors.
Op = Callable[[Any, Any, Any], Any]
DIFFERENTIABLE: dict[str, Op] = {
    "multiply": lambda _, x, y: x * y,
    "divide": lambda _, x, y: x / y,
    "maximum": lambda framework, x, y: framework.maximum(x, y),
    "power": lambda _, x, y: x**1.7,
    "exp": lambda _, x, y: x.exp(),
    "sin": lambda _, x, y: x.sin(),
    "mean": lambda _, x, y: x.mean(1),
    "amax": lambda _, x, y: x.amax(1),
    "var": lambda _, x, y: x.var(1),
    "prod": lambda _, x, y: x.reshape([-1, FACTORS]).prod(1),
    "logsumexp": lambda _, x, y: x.logsumexp(1),
    "2-norm": lambda framework, x, y: framework.linalg.vector_norm(x, 2, 1),
    "3-norm": lambda framework, x, y: framework.linalg.vector_norm(x, 3, 1),
    "infinity norm": lambda framework, x, y: framework.linalg.vector_norm(x, math.inf, 1),
    "cumprod": lambda _, x, y: x.reshape([-1, FACTORS]).cumprod(1),
    "cummax": lambda _, x, y: x.cummax(1)[0],
}
OTHERS: dict[str, Op] = {
    "kthvalue": lambda _, x, y: x.kthvalue(SHAPE[1] // 2, 1)[0],
    "argmax": lambda _, x, y: x.argmax(1),
    "floor divide": lambda _, x, y: x // y,
    "histogram": lambda framework, x, y: (
        paddle.histogram(x, BINS, 0, 2) if framework is paddle else x.histc(BINS, 0, 2)
    ),
}


def forward(name: str, op: Op, x: Pair, y: Pair) -> Case:
    ours, theirs = (x.ours.detach(), y.ours.detach()), (x.theirs.detach(), y.theirs.detach())
    return Case(name, lambda: op(paddle, *ours), lambda: op(torch, *theirs))


def with_backward(name: str, op: Op, x: Pair, y: Pair) -> Case:
    """The output serves as its own gradient."""

    def ours() -> Any:
        out = op(paddle, x.ours, y.ours)
        return paddle.grad(OwnGradient.apply(out), [x.ours, y.ours], allow_unused=True)

    def theirs() -> Any:
        out = op(torch, x.theirs, y.theirs)
        return torch.autograd.grad(out, [x.theirs, y.theirs], out.detach(), allow_unused=True)

    return Case(f"{name} with backward", ours, theirs)


def cases() -> Iterator[Case]:
    x, y = (uniform(SHAPE, "float32", 0.5, 1.5, grad=True) for _ in range(2))
    for name, op in (DIFFERENTIABLE | OTHERS).items():
        yield forward(name, op, x, y)
        if name in DIFFERENTIABLE:
            yield with_backward(name, op, x, y)
