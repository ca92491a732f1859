"""Indexing by tensors and masks."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import paddle
import torch

from benchmarks.harness import Case, pair, uniform
from benchmarks.layer_ops import OwnGradient

TABLE = (50304, 768)
COUNT = 65536

# Takes the table, indices of its rows and of its columns, a mask of its rows, and COUNT rows.
Op = Callable[[Any, Any, Any, Any, Any], Any]


def assign(x: Any, subscript: Any, values: Any) -> Any:
    x[subscript] = values
    return x


OPS: dict[str, Op] = {
    "x[rows]": lambda x, rows, columns, mask, values: x[rows],
    "x[:, columns]": lambda x, rows, columns, mask, values: x[:, columns[:512]],
    "x[rows, columns]": lambda x, rows, columns, mask, values: x[rows, columns],
    "x[mask]": lambda x, rows, columns, mask, values: x[mask],
    "x[rows] = values": lambda x, rows, columns, mask, values: assign(x, rows, values),
    "x[mask] = 1": lambda x, rows, columns, mask, values: assign(x, mask, 1),
}


def subscripts(dtype: str) -> Iterator[Case]:
    rows = pair(torch.randint(TABLE[0], (COUNT,), device="cuda"))
    operands = (
        uniform(TABLE, dtype, -1, 2),
        rows,
        pair(torch.randint(TABLE[1], (COUNT,), device="cuda")),
        pair(torch.rand(TABLE[0], device="cuda") < 0.5),
        # Equal rows for equal indices, since PyTorch does not say which of them is assigned.
        pair(uniform(TABLE, dtype, -1, 2).theirs[rows.theirs]),
    )

    def case(name: str, op: Op) -> Case:
        ours, theirs = [each.ours for each in operands], [each.theirs for each in operands]
        return Case(f"{name} {dtype}", lambda: op(*ours), lambda: op(*theirs))

    return (case(name, op) for name, op in OPS.items())


def gradient(name: str, dtype: str, op: Callable[[Any, Any, Any], Any]) -> Case:
    """Of looking rows up. The output serves as its own gradient."""
    table = uniform(TABLE, dtype, -1, 2, grad=True)
    ids = pair(torch.randint(TABLE[0], (COUNT,), device="cuda"))

    def theirs() -> Any:
        out = op(torch, table.theirs, ids.theirs)
        return torch.autograd.grad(out, table.theirs, out.detach())

    return Case(
        f"{name} {dtype}, with backward",
        lambda: paddle.grad(OwnGradient.apply(op(paddle, table.ours, ids.ours)), table.ours),
        theirs,
    )


def cases() -> Iterator[Case]:
    for dtype in ("float32", "bfloat16"):
        yield from subscripts(dtype)
        yield gradient("x[rows]", dtype, lambda _, x, ids: x[ids])
        yield gradient(
            "embedding", dtype, lambda framework, x, ids: framework.nn.functional.embedding(ids, x)
        )
