"""logit, kl_div, gammaincc, take_along_axis and put_along_axis, after a plain copy."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from benchmarks.ops.case import Case, Pair, integers, uniform

LARGE, MATRIX = (32768, 4096), (8192, 4096)


def kl_div(api: Any, x: Any, label: Any) -> Any:
    return api.nn.functional.kl_div(x, label, reduction="batchmean")


def gammaincc(dtype: str, largest: int) -> Case:
    a, x = (uniform(MATRIX, dtype, 0.01, largest) for _ in range(2))
    return Case(
        f"gammaincc up to {largest} {dtype}",
        lambda paddle, a, x: paddle.gammaincc(a, x),
        [a, x],
        their_op=lambda torch, a, x: torch.special.gammaincc(a, x),
        compiles=False,
    )


def put_along_axis(dtype: str, mode: str, x: Pair, index: Pair, values: Pair) -> Case:
    their_mode = {"add": "sum", "mul": "prod"}.get(mode, mode)
    return Case(
        f"put_along_axis {mode} {dtype}",
        lambda paddle, x, index, values: paddle.put_along_axis(x, index, values, 1, mode),
        [x, index, values],
        3 * x.nbytes + index.nbytes,
        their_op=lambda _, x, index, values: x.scatter_reduce(1, index, values, their_mode),
    )


def cases() -> Iterator[Case]:
    logs, label = uniform(LARGE, "float32", -5, 0), uniform(LARGE, "float32", 0.01, 0.99)
    yield Case("copy", lambda _, x: x.clone(), [label], 2 * label.nbytes)
    for dtype in ("float32", "float16", "bfloat16"):
        x = label if dtype == "float32" else uniform(LARGE, dtype, 0.01, 0.99)
        yield Case(f"logit {dtype}", lambda api, x: api.logit(x), [x], 2 * x.nbytes)
    yield Case("kl_div float32", kl_div, [logs, label], 2 * label.nbytes)
    yield Case("kl_div float32", kl_div, [logs, label], 4 * label.nbytes, learnt=[0])
    for dtype in ("float32", "float64"):
        yield from (gammaincc(dtype, largest) for largest in (20, 200))
    index = integers(MATRIX, MATRIX[1])
    for dtype in ("float32", "uint8", "int16"):
        x, values = uniform(MATRIX, dtype, 1, 4), uniform(MATRIX, dtype, 1, 4)
        yield Case(
            f"take_along_axis {dtype}",
            lambda paddle, x, index: paddle.take_along_axis(x, index, 1),
            [x, index],
            2 * x.nbytes + index.nbytes,
            their_op=lambda torch, x, index: torch.gather(x, 1, index),
        )
        for mode in ("add", "mul", "amax"):
            yield put_along_axis(dtype, mode, x, index, values)
