"""The compiler's own graph, in which each node is one value."""

from __future__ import annotations

import functools
import itertools
import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from paddle_nvgpu.compiler.source import Array, Shape

HALVES = frozenset({"float16", "bfloat16"})
FLOATS = HALVES | {"float32"}


@dataclass(eq=False, repr=False)
class Node:
    dtype: str
    shape: Shape
    inputs: list[Node]
    # Of the op that it came from.
    position: int

    @property
    def rank(self) -> int:
        return len(self.shape)


@dataclass(eq=False, repr=False)
class Given(Node):
    """The result of an op that stays as it is."""

    value: int
    # False for what comes from sizes and constants alone: Paddle does that on the host, or once.
    is_live: bool
    is_parameter: bool = False


@dataclass(eq=False, repr=False)
class Constant(Node):
    # Called only when it is needed, so that a model's weights are never all in host memory.
    load: Callable[[], Array]
    # Equal for constants that are made alike from one parameter, which are then stored once.
    key: Hashable = field(default_factory=object)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @functools.cached_property
    def number(self) -> float:
        return float(self.load().item())


class Change(NamedTuple):
    """As ViewChange in headers/fusion/fused_kernel.h."""

    kind: str
    numbers: tuple[int, ...]


@dataclass(eq=False, repr=False)
class View(Node):
    change: Change


@dataclass(eq=False, repr=False)
class Formula(Node):
    # From kernels/device/formula_list.h, or IDENTITY.
    name: str


IDENTITY = "identity"


@dataclass(eq=False, repr=False)
class Reduction(Node):
    kind: str
    # Negative, so that they mean the same after a broadcast.
    axes: tuple[int, ...]
    drops_axes: bool = False


@dataclass(eq=False, repr=False)
class Softmax(Node):
    axis: int


@dataclass(eq=False, repr=False)
class BatchedProduct(Node):
    """Of two activations. It is compiled only as a part of attention."""


@dataclass(frozen=True)
class Anchor:
    """As in headers/fusion/fused_kernel.h."""

    kind: str
    dtype: str = "float32"
    padding: Sequence[int] = ()
    strides: Sequence[int] = ()
    dilations: Sequence[int] = ()
    groups: int = 1
    channels_last: bool = False
    scale: float = 1


@dataclass(eq=False, repr=False)
class Anchored(Node):
    anchor: Anchor


def broadcast(shapes: Iterable[Shape]) -> Shape:
    columns = itertools.zip_longest(*map(reversed, shapes), fillvalue=1)
    return tuple(max(sizes, key=lambda size: (size != 1, size)) for sizes in columns)[::-1]


def formula(name: str, like: Node, *inputs: Node) -> Formula:
    """It has the dtype and the position of `like`."""
    shape = broadcast(each.shape for each in inputs)
    return Formula(like.dtype, shape, list(inputs), like.position, name)


def constant(like: Node, shape: Shape, load: Callable[[], Array]) -> Constant:
    return Constant("float32", shape, [], like.position, load)


def reduced(kind: str, like: Node, x: Node, axes: Iterable[int]) -> Reduction:
    negative = tuple(sorted({axis % x.rank - x.rank for axis in axes}))
    shape = tuple(1 if axis - x.rank in negative else size for axis, size in enumerate(x.shape))
    return Reduction(like.dtype, shape, [x], like.position, kind, negative)


def transposed(x: Node, order: Sequence[int], position: int) -> Node:
    if isinstance(x, View) and x.change.kind == "transpose":
        order = [x.change.numbers[axis] for axis in order]
        x = x.inputs[0]
    if list(order) == sorted(order):
        return x
    shape = tuple(x.shape[axis] for axis in order)
    return View(x.dtype, shape, [x], position, Change("transpose", tuple(order)))


def composed_transposes(node: Node) -> Node | None:
    """One transposition or none, if `node` is two."""
    if not isinstance(node, View) or not isinstance(x := node.inputs[0], View):
        return None
    is_twice = node.change.kind == x.change.kind == "transpose"
    return transposed(x, node.change.numbers, node.position) if is_twice else None


def under_views(node: Node) -> tuple[Node, list[View]]:
    """What the node is a view of, and the views in the order in which they are taken."""
    views = []
    while isinstance(node, View):
        views.append(node)
        node = node.inputs[0]
    return node, views[::-1]


@dataclass
class Graph:
    # What each op that stays reads, by its position and the number of its input.
    roots: dict[tuple[int, int], Node] = field(default_factory=dict)

    def nodes(self) -> list[Node]:
        """Each after its inputs."""
        ordered: list[Node] = []
        seen: set[Node] = set()
        waiting = [(node, False) for node in reversed(self.roots.values())]
        while waiting:
            node, is_ready = waiting.pop()
            if is_ready:
                ordered.append(node)
            elif node not in seen:
                seen.add(node)
                waiting += [(node, True), *((each, False) for each in reversed(node.inputs))]
        return ordered

    def rewrite(self, rule: Callable[[Node, Counter[Node]], Node | None]) -> None:
        """`rule` gets each node and every node's number of uses, and may return a replacement."""
        nodes = self.nodes()
        uses = Counter(itertools.chain(self.roots.values(), *(node.inputs for node in nodes)))
        replaced: dict[Node, Node] = {}
        for node in nodes:
            node.inputs = [replaced.get(each, each) for each in node.inputs]
            if (better := rule(node, uses)) is not None:
                replaced[node] = better
                uses[better] += uses[node]
        self.roots = {key: replaced.get(node, node) for key, node in self.roots.items()}
