"""Rewrites that let more of a training graph's nodes share a kernel."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Hashable

from paddle_nvgpu.compiler import nodes
from paddle_nvgpu.compiler.lowering.views import RESHAPING
from paddle_nvgpu.compiler.nodes import (
    HALVES,
    IDENTITY,
    Constant,
    Formula,
    Graph,
    Node,
    Reduction,
    View,
    under_views,
)
from paddle_nvgpu.compiler.training.last_layer import join_last_layers
from paddle_nvgpu.compiler.training.nodes import (
    Joined,
    Task,
    before_widening,
    copy_of,
    elements_of,
    is_cast,
    is_product,
    is_sum,
    is_task,
    is_used_once,
    number_in,
    view,
    with_dtype,
)

# A formula is worked out anew for each part of its result only this many steps deep.
MOST_DEPTH = 4


def _merge_equals(graph: Graph, backward_start: int) -> None:
    """Not across the passes, which would decide what is saved."""
    known: dict[Hashable, Node] = {}

    def rule(node: Node, _: Counter[Node]) -> Node | None:
        if isinstance(node, Constant):
            return None
        fields = (getattr(node, name, None) for name in ("name", "change", "kind", "axes"))
        if not (isinstance(node, Formula | View | Reduction) or is_product(node)):
            return None
        inputs = (
            (number_in(each).hex(), each.shape) if isinstance(each, Constant) else each
            for each in node.inputs
        )
        first = known.setdefault(
            (node.position < backward_start, node.dtype, *fields, *inputs), node
        )
        first.position = min(first.position, node.position)
        return None if first is node else first

    graph.rewrite(rule)


def _store_constants(node: Node, _: Counter[Node]) -> None:
    """A task reads only tensors."""
    if isinstance(node, Task):
        node.inputs = [
            copy_of(each, node.position) if isinstance(each, Constant) else each
            for each in node.inputs
        ]


def _absorb(node: Node, uses: Counter[Node]) -> Node | None:
    """A product takes the bias that follows it, a sum takes its widening, and two casts cancel."""
    if not isinstance(node, Formula):
        return None
    x = node.inputs[0]
    if node.name == "add" and is_product(x) and uses[x] == 1 and isinstance(x, Task):
        bias = node.inputs[1]
        is_row = bias.shape == x.shape[-1:] and x.shape[-1] > 0 and bias.dtype == x.dtype
        if is_row and not isinstance(bias, Constant):
            return dataclasses.replace(x, inputs=[*x.inputs, bias], position=node.position)
    if is_cast(node) and (narrow := before_widening(x)) and node.dtype == narrow.dtype:
        return narrow
    if node.name != IDENTITY:
        return None
    if x.dtype == node.dtype and isinstance(x, Task):
        return x
    widens = x.dtype in HALVES and node.dtype == "float32"
    return with_dtype(x, node.dtype) if widens and is_sum(x) and is_used_once(x, uses) else None


def _rectify_products(graph: Graph, backward_start: int) -> None:
    """A half-precision product takes a relu that no neighbour would share a kernel with."""
    shared = {
        under_views(each)[0]
        for node in graph.nodes()
        if node.position < backward_start and isinstance(node, Formula | Reduction | Joined)
        for each in node.inputs
    }

    def rule(node: Node, uses: Counter[Node]) -> Node | None:
        if not is_cast(node) or node.dtype not in HALVES or node in shared:
            return None
        relu = node.inputs[0]
        if not isinstance(relu, Formula) or relu.name != "relu" or uses[relu] > 1:
            return None
        x = relu.inputs[0]
        if not is_task(x, "product") or x.dtype != node.dtype or uses[x] > 1:
            return None
        return Task(x.dtype, x.shape, x.inputs, x.position, "relu_product")

    graph.rewrite(rule)


def _widen_products(graph: Graph) -> None:
    """A weight's gradient is written in float32 at once."""
    roots = set(graph.roots.values())

    def rule(node: Node, uses: Counter[Node]) -> Node | None:
        if node not in roots or not is_cast(node) or node.dtype != "float32":
            return None
        x = node.inputs[0]
        return with_dtype(x, node.dtype) if is_product(x) and uses[x] == 1 else None

    graph.rewrite(rule)


def _narrow_before_reshaping(node: Node, uses: Counter[Node]) -> Node | None:
    """The kernel that computes a tensor can then store it in the half type."""
    if not is_cast(node) or node.dtype not in HALVES:
        return None
    base, views = under_views(node.inputs[0])
    if not views or not isinstance(base, Formula | Joined) or not is_used_once(views[-1], uses):
        return None
    if any(each.change.kind not in RESHAPING for each in views):
        return None
    result: Node = dataclasses.replace(
        node, shape=base.shape, inputs=[base], position=base.position
    )
    for each in views:
        result = dataclasses.replace(
            each, dtype=node.dtype, inputs=[result], position=node.position
        )
    return result


def _as_part(node: Node) -> tuple[int, int] | None:
    """Which of how many equal parts of the last axis a view is."""
    if not isinstance(node, View) or node.change.kind not in ("part", "slice"):
        return None
    (axis, first, second), whole = node.change.numbers, node.inputs[0]
    if axis % whole.rank != whole.rank - 1 or (size := whole.shape[-1]) <= 0:
        return None
    if node.change.kind == "part":
        return None if size % second else (first, second)
    start, end, _ = slice(first, second).indices(size)
    width = end - start
    return None if width <= 0 or size % width or start % width else (start // width, size // width)


class _Parts:
    """Works on each part of the last axis by itself, so that no whole tensor is put together.

    A rotary embedding, or a gate's two halves, then need one kernel in each pass.
    """

    def __init__(self, backward_start: int) -> None:
        self._backward_start = backward_start

    def _is_open(self, x: Node, position: int) -> bool:
        return (x.position < self._backward_start) == (position < self._backward_start)

    def _is_shallow(self, x: Node, position: int, depth: int) -> bool:
        if (
            not isinstance(x, Formula)
            or not self._is_open(x, position)
            or x.shape[-1:] in ((), (1,))
        ):
            return True
        # What broadcasts is small, and may be stored if it is too deep itself.
        large = (each for each in x.inputs if elements_of(each.shape) >= elements_of(x.shape))
        return depth > 0 and all(self._is_shallow(each, position, depth - 1) for each in large)

    def _part(self, x: Node, which: int, count: int, size: int, position: int) -> Node:
        """Of `x` as it broadcasts to a last axis of `size`."""
        if x.shape[-1:] in ((), (1,)):
            return x
        shape = (*x.shape[:-1], size // count)
        if isinstance(x, Joined) and len(x.inputs) == count and self._is_open(x, position):
            return x.inputs[which]
        if (
            isinstance(x, Formula)
            and self._is_open(x, position)
            and self._is_shallow(x, position, MOST_DEPTH)
        ):
            return self._formula_of_parts(x, which, count, size, position)
        return view(x, "part", (-1, which, count), shape, position)

    def _formula_of_parts(
        self, x: Formula, which: int, count: int, size: int, position: int
    ) -> Node:
        inputs = [self._part(each, which, count, size, position) for each in x.inputs]
        return Formula(
            x.dtype, nodes.broadcast(each.shape for each in inputs), inputs, position, x.name
        )

    def rule(self, node: Node, uses: Counter[Node]) -> Node | None:
        if (found := _as_part(node)) and isinstance(whole := node.inputs[0], Formula | Joined):
            part = self._part(whole, *found, whole.shape[-1], node.position)
            return part if (part.shape, part.dtype) == (node.shape, node.dtype) else None
        if not isinstance(node, Formula) or not node.rank:
            return None
        size = node.shape[-1]
        for x in node.inputs:
            if isinstance(x, Joined) and uses[x] <= 1 and self._is_open(x, node.position):
                if any(each.shape[-1:] not in ((), (1,), (size,)) for each in node.inputs):
                    return None
                count = len(x.inputs)
                parts = [
                    self._formula_of_parts(node, at, count, size, node.position)
                    for at in range(count)
                ]
                return Joined(node.dtype, node.shape, parts, node.position)
        return None


def simplify(graph: Graph, backward_start: int) -> None:
    graph.rewrite(_store_constants)
    _merge_equals(graph, backward_start)
    graph.rewrite(_absorb)
    _rectify_products(graph, backward_start)
    join_last_layers(graph)
    _widen_products(graph)
    graph.rewrite(_narrow_before_reshaping)
    graph.rewrite(_Parts(backward_start).rule)
    _merge_equals(graph, backward_start)
