"""Ops so small that their time is the host's."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import paddle
import torch

from benchmarks.harness import Case, uniform

OPS: dict[str, Callable[[Any, Any], Any]] = {
    "add": lambda _, x: x + x,
    "scale": lambda _, x: x * 2.0,
    "relu": lambda framework, x: framework.nn.functional.relu(x),
    "row sum": lambda _, x: x.sum(1),
    "softmax": lambda framework, x: framework.nn.functional.softmax(x, -1),
    "matmul": lambda _, x: x @ x,
}


def cases() -> Iterator[Case]:
    x = uniform((16, 16), "float32", -1, 1)

    def case(name: str, op: Callable[[Any, Any], Any]) -> Case:
        return Case(f"tiny {name}", lambda: op(paddle, x.ours), lambda: op(torch, x.theirs))

    return (case(name, op) for name, op in OPS.items())
