"""Factorisations in float32: batches of small matrices, and single large ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import paddle
import torch

from benchmarks.harness import Case, pair, uniform

# The number of matrices, and their rows.
SIZES = ((16384, 4), (4096, 16), (1024, 32), (64, 64), (16, 128), (1, 512))
RIGHT_HAND_SIDES = 8

Op = Callable[[Any, Any, Any], Any]
GENERAL_OPS: dict[str, Op] = {
    "solve": lambda linalg, a, b: linalg.solve(a, b),
    "inverse": lambda linalg, a, b: linalg.inv(a),
    # The signs of the vectors are arbitrary, so the values are what is compared.
    "svd": lambda linalg, a, b: linalg.svd(a, full_matrices=False)[1],
}
DEFINITE_OPS: dict[str, Op] = {
    "cholesky": lambda linalg, a, b: linalg.cholesky(a),
    "eigh": lambda linalg, a, b: linalg.eigh(a),
}


def cases_at(batch: int, rows: int) -> Iterator[Case]:
    noise = torch.randn(batch, rows, rows, device="cuda") / rows**0.5
    general = pair(noise + 3 * torch.eye(rows, device="cuda"))
    definite = pair(general.theirs @ general.theirs.mT)
    b = uniform((batch, rows, RIGHT_HAND_SIDES), "float32", -1, 1)

    def case(name: str, op: Op) -> Case:
        a = general if name in GENERAL_OPS else definite
        return Case(
            f"{name} {batch} x {rows} x {rows}",
            lambda: op(paddle.linalg, a.ours, b.ours),
            lambda: op(torch.linalg, a.theirs, b.theirs),
        )

    return (case(name, op) for name, op in (GENERAL_OPS | DEFINITE_OPS).items())


def cases() -> Iterator[Case]:
    for batch, rows in SIZES:
        yield from cases_at(batch, rows)
