"""The nodes that only a training graph has, and what all of its stages ask of nodes."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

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
    constant,
    formula,
    reduced,
    transposed,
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
class LaterResult(Node):
    """Of the task that is its input."""

    number: int = 1


@dataclass(eq=False, repr=False)
class SoftmaxGradient(Node):
    """From the result of a softmax along the last axis, and that result's gradient."""


@dataclass(eq=False, repr=False)
class Joined(Node):
    """Its inputs, which are equally long, side by side along an axis."""

    # Negative, so that it means the same after a broadcast.
    axis: int = -1

    @property
    def part_shape(self) -> Shape:
        return with_size(self.shape, self.axis, self.shape[self.axis] // len(self.inputs))


def with_size(shape: Shape, axis: int, size: int) -> Shape:
    axis %= len(shape)
    return (*shape[:axis], size, *shape[axis + 1 :])


def turned(x: Node) -> Node:
    return transposed(x, [*range(x.rank - 2), x.rank - 1, x.rank - 2], x.position)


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


def with_axis(x: Node, axis: int, position: int) -> Node:
    at = axis % (x.rank + 1)
    return view(x, "unsqueeze", (at,), (*x.shape[:at], 1, *x.shape[at:]), position)


def float_formula(name: str, position: int, *inputs: Node | float) -> Formula:
    like = Node("float32", (), [], position)
    given = (x if isinstance(x, Node) else constant(like, (), partial(np.array, x)) for x in inputs)
    return formula(name, like, *given)


def float_reduction(kind: str, position: int, x: Node, axes: Iterable[int] = (-1,)) -> Reduction:
    return reduced(kind, Node("float32", (), [], position), x, axes)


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


def merged_transposition(x: Node) -> View | None:
    """What `x` has fewer axes than, if that is a transposition which leaves the rows whole."""
    if not isinstance(x, View) or x.change.kind not in ("reshape", "flatten"):
        return None
    [turned] = x.inputs
    if not isinstance(turned, View) or turned.change.kind != "transpose" or x.rank >= turned.rank:
        return None
    moved = [
        axis for axis, size in zip(turned.change.numbers, turned.shape, strict=True) if size != 1
    ]
    keeps_rows = turned.change.numbers[-1] == turned.rank - 1
    return turned if keeps_rows and moved != sorted(moved) else None


def may_be_stored_as(view: View, uses: Counter[Node]) -> bool:
    """Whether a kernel computes what it shows, for this view alone."""
    [x] = view.inputs
    return isinstance(x, Formula | Joined) and uses[x] == 1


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
