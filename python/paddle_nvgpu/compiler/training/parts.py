"""Works on each part of an axis by itself, so that no whole tensor is put together.

A rotary embedding, a gate's two halves, or the gradients of q, k and v then need one kernel.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from paddle_nvgpu.compiler import nodes
from paddle_nvgpu.compiler.nodes import IDENTITY, Constant, Formula, Node, View
from paddle_nvgpu.compiler.training.nodes import Joined, elements_of, number_in, view, with_size

# A formula is worked out anew for each part of its result only this many steps deep.
MOST_DEPTH = 4


class Part(NamedTuple):
    axis: int
    which: int
    count_of_parts: int
    # Of the whole axis.
    size: int


def _size_along(x: Node, axis: int) -> int:
    return x.shape[axis] if x.rank >= -axis else 1


def _as_part(node: Node) -> Part | None:
    if not isinstance(node, View) or node.change.kind not in ("part", "slice"):
        return None
    (axis, first, second), whole = node.change.numbers, node.inputs[0]
    if axis % whole.rank != whole.rank - 1 or (size := whole.shape[-1]) <= 0:
        return None
    if node.change.kind == "part":
        return None if size % second else Part(-1, first, second, size)
    start, end, _ = slice(first, second).indices(size)
    if (width := end - start) <= 0 or size % width or start % width:
        return None
    return Part(-1, start // width, size // width, size)


def _without_zeros(x: Formula) -> Node:
    """The gradient of each slice fills the other parts with them."""
    terms = [each for each in x.inputs if not isinstance(each, Constant) or number_in(each) != 0]
    if x.name not in ("add", IDENTITY) or len(terms) == len(x.inputs):
        return x
    rest = (terms or x.inputs)[0]
    return rest if rest.shape == x.shape else x


class Parts:
    def __init__(self, backward_start: int) -> None:
        self._backward_start = backward_start

    def _is_open(self, x: Node, position: int) -> bool:
        return (x.position < self._backward_start) == (position < self._backward_start)

    def _is_shallow(self, x: Node, axis: int, position: int, depth: int) -> bool:
        if not isinstance(x, Formula) or not self._is_open(x, position):
            return True
        if _size_along(x, axis) == 1:
            return True
        # What broadcasts is small, and may be stored if it is too deep itself.
        large = (each for each in x.inputs if elements_of(each.shape) >= elements_of(x.shape))
        return depth > 0 and all(self._is_shallow(x, axis, position, depth - 1) for x in large)

    def _part(self, x: Node, part: Part, position: int) -> Node:
        """Of `x` as it broadcasts along the axis."""
        axis, which, count, size = part
        if _size_along(x, axis) == 1:
            return x
        if self._is_open(x, position):
            if isinstance(x, Joined) and (x.axis, len(x.inputs)) == (axis, count):
                return x.inputs[which]
            if isinstance(x, Formula) and self._is_shallow(x, axis, position, MOST_DEPTH):
                return self._formula_of_parts(x, part, position)
        shape = with_size(x.shape, axis, size // count)
        return view(x, "part", (axis, which, count), shape, position)

    def _formula_of_parts(self, x: Formula, part: Part, position: int) -> Node:
        inputs = [self._part(each, part, position) for each in x.inputs]
        shape = nodes.broadcast(each.shape for each in inputs)
        return _without_zeros(Formula(x.dtype, shape, inputs, position, x.name))

    def rule(self, node: Node, uses: Counter[Node]) -> Node | None:
        if (found := _as_part(node)) and isinstance(whole := node.inputs[0], Formula | Joined):
            part = self._part(whole, found, node.position)
            return part if (part.shape, part.dtype) == (node.shape, node.dtype) else None
        if not isinstance(node, Formula) or not node.rank:
            return None
        for x in node.inputs:
            if isinstance(x, Joined) and uses[x] <= 1 and self._is_open(x, node.position):
                axis, count, size = x.axis, len(x.inputs), node.shape[x.axis]
                if any(_size_along(each, axis) not in (1, size) for each in node.inputs):
                    return None
                parts = [
                    self._formula_of_parts(node, Part(axis, at, count, size), node.position)
                    for at in range(count)
                ]
                return Joined(node.dtype, node.shape, parts, node.position, axis)
        return None
