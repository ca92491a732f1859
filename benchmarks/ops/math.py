"""Elementwise functions, reductions and scans, alone and with backward."""

from __future__ import annotations

import math
from collections.abc import Iterator

from benchmarks.ops.case import Case, Op, uniform

SHAPE = (16384, 4096)
HIDDEN_STATES = (20000, 5120)  # as in a large language model
# A product of more factors would leave the range of float32.
FACTORS = 64
BINS = 100

BINARY: dict[str, Op] = {
    "multiply": lambda _, x, y: x * y,
    "divide": lambda _, x, y: x / y,
    "maximum": lambda api, x, y: api.maximum(x, y),
}
UNARY: dict[str, Op] = {
    "power": lambda _, x: x**1.7,
    "exp": lambda _, x: x.exp(),
    "sin": lambda _, x: x.sin(),
    "mean": lambda _, x: x.mean(1),
    "amax": lambda _, x: x.amax(1),
    "var": lambda _, x: x.var(1),
    "prod": lambda _, x: x.reshape([-1, FACTORS]).prod(1),
    "logsumexp": lambda _, x: x.logsumexp(1),
    "2-norm": lambda api, x: api.linalg.vector_norm(x, 2, 1),
    "3-norm": lambda api, x: api.linalg.vector_norm(x, 3, 1),
    "infinity norm": lambda api, x: api.linalg.vector_norm(x, math.inf, 1),
    "cumprod": lambda _, x: x.reshape([-1, FACTORS]).cumprod(1),
    "cummax": lambda _, x: x.cummax(1)[0],
}


def cases() -> Iterator[Case]:
    x, y = (uniform(SHAPE, "float32", 0.5, 1.5) for _ in range(2))
    for name, op in BINARY.items():
        yield from Case(name, op, [x, y]).and_backward(0, 1)
    for name, op in UNARY.items():
        yield from Case(name, op, [x]).and_backward(0)
    yield Case("kthvalue", lambda _, x: x.kthvalue(SHAPE[1] // 2, 1)[0], [x])
    yield Case("argmax", lambda _, x: x.argmax(1), [x])
    yield Case("floor divide", lambda _, x, y: x // y, [x, y])
    yield Case(
        "histogram",
        lambda paddle, x: paddle.histogram(x, BINS, 0, 2),
        [x],
        their_op=lambda _, x: x.histc(BINS, 0, 2),
    )
    states = uniform(HIDDEN_STATES, "bfloat16", -1, 2)
    name = "row sum {} x {} bfloat16".format(*HIDDEN_STATES)
    yield Case(name, lambda _, x: x.sum(1), [states], states.nbytes)
