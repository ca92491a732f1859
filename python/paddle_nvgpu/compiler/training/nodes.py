"""The nodes that only a training graph has, and what all of its stages ask of nodes."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from paddle_nvgpu.compiler.nodes import (
    HALVES,
    IDENTITY,
    Change,
    Constant,
    Formula,
    Node,
    Reduction,
    View,
    under_views,
)
from paddle_nvgpu.compiler.source import Shape

BYTES_OF = {"bool": 1, "uint8": 1, "int8": 1, "int64": 8, "float64": 8} | dict.fromkeys(HALVES, 2)
# What a size that is unknown counts as, where traffic is compared.
TYPICAL_SIZE = 64


@dataclass(eq=False, repr=False)
class Task(Node):
    """The first result of one of the named tasks in register/fusion/tiled.h."""

    name: str
    settings: tuple[float, ...] = ()


@dataclass(eq=False, repr=False)
class SecondResult(Node):
    """Of the task that is its input."""


@dataclass(eq=False, repr=False)
class Joined(Node):
    """Its inputs, which are equally wide, side by side along the last axis."""


def uniform(value: float, shape: Shape, position: int) -> Constant:
    element = np.float32(value)
    return Constant("float32", shape, [], position, lambda: np.broadcast_to(element, shape))


def number_in(constant: Constant) -> float:
    """The constants of a training graph have one value throughout."""
    return float(constant.load().flat[0])


def view(x: Node, kind: str, numbers: tuple[int, ...], shape: Shape, position: int) -> Node:
    if isinstance(x, Constant) and min(shape, default=1) > 0:
        return uniform(number_in(x), shape, position)
    return View(x.dtype, shape, [x], position, Change(kind, numbers))


def copy_of(x: Node, position: int, dtype: str = "") -> Formula:
    """If it is stored, then in `dtype`. Until then it keeps all of its digits."""
    return Formula(dtype or x.dtype, x.shape, [x], position, IDENTITY)


def with_dtype(x: Node, dtype: str) -> Node:
    """The same views of the same sum or product, stored in another dtype."""
    changed = object.__new__(type(x))
    vars(changed).update(vars(x), dtype=dtype)
    changed.inputs = [with_dtype(x.inputs[0], dtype)] if isinstance(x, View) else list(x.inputs)
    return changed


def is_task(x: Node, name: str) -> bool:
    return isinstance(x, Task) and x.name == name


def is_product(x: Node) -> bool:
    """With no bias."""
    return is_task(x, "product") and len(x.inputs) == 2


def is_used_once(x: Node, uses: Counter[Node]) -> bool:
    base, views = under_views(x)
    return all(uses[each] <= 1 for each in (base, *views))


def is_sum(x: Node) -> bool:
    return isinstance(under_views(x)[0], Reduction)


def is_cast(x: Node) -> bool:
    return isinstance(x, Formula) and x.name in (IDENTITY, f"to_{x.dtype}")


def before_widening(x: Node) -> Node | None:
    """What `x` is a float32 copy of, if it is one."""
    is_copy = isinstance(x, Formula) and x.name == IDENTITY and x.dtype == "float32"
    return x.inputs[0] if is_copy else None


def elements_of(shape: Shape) -> int:
    return math.prod(TYPICAL_SIZE if size < 0 else size for size in shape)


def bytes_of(x: Node) -> int:
    return 0 if isinstance(x, Constant) else elements_of(x.shape) * BYTES_OF.get(x.dtype, 4)
