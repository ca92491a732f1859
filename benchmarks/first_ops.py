"""logit, kl_div, gammaincc, take_along_axis and put_along_axis."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import paddle
import torch

from benchmarks.harness import Case, Pair, pair, uniform

ELEMENTS = 2**27
MATRIX = (8192, 4096)


def logit(dtype: str) -> Case:
    x = uniform([ELEMENTS], dtype, 0.01, 0.99)
    return Case(
        f"logit {dtype}", lambda: paddle.logit(x.ours), lambda: torch.logit(x.theirs), 2 * x.nbytes
    )


def kl_div(backward: bool) -> Case:
    shape = (ELEMENTS // 4096, 4096)
    x, label = uniform(shape, "float32", -5, 0, grad=backward), uniform(shape, "float32", 0.01, 1)

    def run(framework: Any, x: Any, label: Any) -> Any:
        loss = framework.nn.functional.kl_div(x, label, reduction="batchmean")
        return (
            (paddle.grad if framework is paddle else torch.autograd.grad)([loss], [x])
            if backward
            else loss
        )

    return Case(
        "kl_div with backward float32" if backward else "kl_div float32",
        lambda: run(paddle, x.ours, label.ours),
        lambda: run(torch, x.theirs, label.theirs),
        (4 if backward else 2) * x.nbytes,
    )


def gammaincc(dtype: str, largest: int) -> Case:
    a, x = (uniform([ELEMENTS], dtype, 0.01, largest) for _ in range(2))
    return Case(
        f"gammaincc up to {largest} {dtype}",
        lambda: paddle.gammaincc(a.ours, x.ours),
        lambda: torch.special.gammaincc(a.theirs, x.theirs),
        3 * x.nbytes,
    )


def take_along_axis(dtype: str, index: Pair) -> Case:
    x = uniform(MATRIX, dtype, 1, 100)
    return Case(
        f"take_along_axis {dtype}",
        lambda: paddle.take_along_axis(x.ours, index.ours, 1),
        lambda: torch.gather(x.theirs, 1, index.theirs),
        2 * x.nbytes + index.nbytes,
    )


def put_along_axis(dtype: str, index: Pair, mode: str) -> Case:
    x, values = uniform(MATRIX, dtype, 1, 4), uniform(MATRIX, dtype, 1, 4)
    their_mode = {"add": "sum", "mul": "prod"}.get(mode, mode)
    return Case(
        f"put_along_axis {mode} {dtype}",
        lambda: paddle.put_along_axis(x.ours, index.ours, values.ours, 1, mode),
        lambda: x.theirs.scatter_reduce(1, index.theirs, values.theirs, their_mode),
        3 * x.nbytes + index.nbytes,
    )


def cases() -> Iterator[Case]:
    yield from map(logit, ("float32", "float16", "bfloat16"))
    yield from map(kl_div, (False, True))
    for dtype in ("float32", "float64"):
        yield from (gammaincc(dtype, largest) for largest in (20, 200))
    index = pair(torch.randint(MATRIX[1], MATRIX, device="cuda"))
    for dtype in ("float32", "uint8", "int16"):
        yield take_along_axis(dtype, index)
        yield from (put_along_axis(dtype, index, mode) for mode in ("add", "mul", "amax"))
