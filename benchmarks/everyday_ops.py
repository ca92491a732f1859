"""Everyday tensor work at wide, narrow and odd shapes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import paddle
import torch

from benchmarks.harness import Case, uniform

# Each is several times the size of the L2 cache, in bfloat16 too.
SHAPES = {"wide": (16384, 4096), "narrow": (2**21, 32), "odd": (65521, 1023)}
K = 8

# The tensors that each op reads and writes, and the op for either framework.
Op = Callable[[Any, Any, Any, Any], Any]
OPS: dict[str, tuple[int, Op]] = {
    "add": (3, lambda _, x, y, row: x + y),
    "bias add": (2, lambda _, x, y, row: x + row),
    "gelu": (2, lambda framework, x, y, row: framework.nn.functional.gelu(x)),
    "transposed copy": (2, lambda _, x, y, row: x.T.contiguous()),
    "concat": (4, lambda framework, x, y, row: framework.concat([x, y], 1)),
    "row sum": (1, lambda _, x, y, row: x.sum(1)),
    "column sum": (1, lambda _, x, y, row: x.sum(0)),
    "softmax": (2, lambda framework, x, y, row: framework.nn.functional.softmax(x, -1)),
    "cumsum": (2, lambda _, x, y, row: x.cumsum(1)),
    "topk": (1, lambda _, x, y, row: x.topk(K)),
    "argsort": (0, lambda framework, x, y, row: framework.argsort(x, stable=True)),
}


def cases_at(kind: str, dtype: str) -> Iterator[Case]:
    shape = SHAPES[kind]
    x, y, row = (uniform(size, dtype, -1, 2) for size in (shape, shape, shape[1:]))

    def case(name: str, passes: int, op: Op) -> Case:
        return Case(
            f"{name} {kind} {dtype}",
            lambda: op(paddle, x.ours, y.ours, row.ours),
            lambda: op(torch, x.theirs, y.theirs, row.theirs),
            passes * x.nbytes,
            # PyTorch keeps a running total in bfloat16, and ends 8% off.
            lambda: op(torch, x.theirs.float(), y.theirs.float(), row.theirs.float()),
        )

    return (case(name, *how) for name, how in OPS.items())


def cases() -> Iterator[Case]:
    for dtype in ("float32", "bfloat16"):
        for kind in SHAPES:
            yield from cases_at(kind, dtype)
