"""Indexing by tensors and masks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch

from benchmarks.ops.case import DEVICE, Case, Op, integers, pair, uniform

TABLE = (50304, 768)
COUNT = 65536


def assign(x: Any, subscript: Any, values: Any) -> Any:
    x[subscript] = values
    return x


# Each takes the table, indices of its rows and of its columns, a mask of its rows, and COUNT rows.
OPS: dict[str, Op] = {
    "x[rows]": lambda _, x, rows, columns, mask, values: x[rows],
    "x[:, columns]": lambda _, x, rows, columns, mask, values: x[:, columns[:512]],
    "x[rows, columns]": lambda _, x, rows, columns, mask, values: x[rows, columns],
    "x[mask]": lambda _, x, rows, columns, mask, values: x[mask],
    "x[rows] = values": lambda _, x, rows, columns, mask, values: assign(x, rows, values),
    "x[mask] = 1": lambda _, x, rows, columns, mask, values: assign(x, mask, 1),
}
LOOKUPS: dict[str, Op] = {
    "x[rows]": lambda _, x, rows: x[rows],
    "embedding": lambda api, x, rows: api.nn.functional.embedding(rows, x),
}


def cases() -> Iterator[Case]:
    rows, columns = (integers([COUNT], end) for end in TABLE)
    mask = pair(torch.rand(TABLE[0], device=DEVICE) < 0.5)
    for dtype in ("float32", "bfloat16"):
        table, other = (uniform(TABLE, dtype, -1, 2) for _ in range(2))
        # Equal rows for equal indices, since PyTorch does not say which of them is assigned.
        operands = [table, rows, columns, mask, pair(other.theirs[rows.theirs])]
        yield from (Case(f"{name} {dtype}", op, operands) for name, op in OPS.items())
        for name, op in LOOKUPS.items():
            yield Case(f"{name} {dtype}", op, [other, rows], learnt=[0])
