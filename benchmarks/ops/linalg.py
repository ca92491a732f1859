"""Factorisations in float32: batches of small matrices, and a few large ones."""

from __future__ import annotations

from collections.abc import Iterator

import torch

from benchmarks.ops.case import DEVICE, Case, Op, pair, uniform

# The number of matrices, and their rows.
SIZES = ((16384, 4), (4096, 16), (1024, 32), (64, 64), (16, 128), (1, 512))
LARGE_SYSTEMS = (16, 1024)
RIGHT_HAND_SIDES = 8

SOLVERS: dict[str, Op] = {
    "solve": lambda api, a, b: api.linalg.solve(a, b),
    "inverse": lambda api, a, b: api.linalg.inv(a),
}
# The signs of the vectors are arbitrary, so the values are what is compared.
FACTORISATIONS: dict[str, Op] = {
    "svd": lambda api, a, b: api.linalg.svd(a, full_matrices=False)[1],
    "cholesky": lambda api, a, b: api.linalg.cholesky(a),
    "eigh": lambda api, a, b: api.linalg.eigh(a)[0],
}
NEED_DEFINITE = ("cholesky", "eigh")


def cases_at(batch: int, rows: int, ops: dict[str, Op]) -> Iterator[Case]:
    noise = torch.randn(batch, rows, rows, device=DEVICE) / rows**0.5
    general = pair(noise + 3 * torch.eye(rows, device=DEVICE))
    definite = pair(general.theirs @ general.theirs.mT)
    b = uniform((batch, rows, RIGHT_HAND_SIDES), "float32", -1, 1)
    for name, op in ops.items():
        a = definite if name in NEED_DEFINITE else general
        yield Case(f"{name} {batch} x {rows} x {rows}", op, [a, b])


def cases() -> Iterator[Case]:
    for batch, rows in SIZES:
        yield from cases_at(batch, rows, SOLVERS | FACTORISATIONS)
    yield from cases_at(*LARGE_SYSTEMS, SOLVERS)
