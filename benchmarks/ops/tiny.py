"""Ops so small that their time is the host's."""

from __future__ import annotations

from collections.abc import Iterator

from benchmarks.ops.case import Case, Op, uniform

OPS: dict[str, Op] = {
    "add": lambda _, x: x + x,
    "scale": lambda _, x: x * 2.0,
    "relu": lambda api, x: api.nn.functional.relu(x),
    "row sum": lambda _, x: x.sum(1),
    "softmax": lambda api, x: api.nn.functional.softmax(x, -1),
    "matmul": lambda _, x: x @ x,
}


def cases() -> Iterator[Case]:
    x = uniform((16, 16), "float32", -1, 1)
    return (Case(f"tiny {name}", op, [x]) for name, op in OPS.items())
