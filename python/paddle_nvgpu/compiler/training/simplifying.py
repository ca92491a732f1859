"""Rewrites that let more of a training graph's nodes share a kernel."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Hashable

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
    composed_transposes,
    under_views,
)
from paddle_nvgpu.compiler.training.attention_tasks import join_gradients
from paddle_nvgpu.compiler.training.last_layer import join_last_layers
from paddle_nvgpu.compiler.training.nodes import (
    Joined,
    Task,
    before_widening,
    copy_of,
    is_cast,
    is_product,
    is_sum,
    is_task,
    is_used_once,
    may_be_stored_as,
    merged_transposition,
    number_in,
    with_dtype,
)
from paddle_nvgpu.compiler.training.parts import Parts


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


def _narrowed(cast: Node, x: Node, position: int) -> Node:
    """Makes the cast at `position`, below the views and the padding of `x`."""
    if not isinstance(x, View) and not is_task(x, "pad"):
        return dataclasses.replace(cast, shape=x.shape, inputs=[x], position=position)
    [inner] = x.inputs
    narrow = _narrowed(cast, inner, position if isinstance(x, View) else x.position)
    return dataclasses.replace(x, dtype=cast.dtype, inputs=[narrow])


def _narrow_before_moving(node: Node, uses: Counter[Node]) -> Node | None:
    """The kernel that computes a tensor can then store it in the half type."""
    if not is_cast(node) or node.dtype not in HALVES or not is_used_once(node.inputs[0], uses):
        return None
    base, views = under_views(node.inputs[0])
    if is_task(base, "pad"):
        views += under_views(base.inputs[0])[1]
    elif not views or not isinstance(base, Formula | Joined):
        return None
    keeps_all = all(each.change.kind in {*RESHAPING, "transpose"} for each in views)
    return _narrowed(node, node.inputs[0], base.position) if keeps_all else None


def _widen_after_viewing(graph: Graph, backward_start: int) -> None:
    """The kernel that reads a view can then read the half type, and no float32 copy is stored."""

    def rule(node: Node, _: Counter[Node]) -> Node | None:
        if not isinstance(node, View) or not (x := before_widening(node.inputs[0])):
            return None
        is_one_pass = (node.position < backward_start) == (node.inputs[0].position < backward_start)
        if x.dtype not in HALVES or isinstance(x, Formula | Constant) or not is_one_pass:
            return None
        narrow = dataclasses.replace(node, dtype=x.dtype, inputs=[x])
        return copy_of(narrow, node.position, node.dtype)

    graph.rewrite(rule)


def _is_shuffle_of_channels(node: Node, turned: View) -> bool:
    if turned.change.numbers != (0, 2, 1, 3, 4) or min(turned.shape[1:]) < 0:
        return False
    batch, first, second, *sides = turned.shape
    return node.shape == (batch, first * second, *sides)


def _copy_once(node: Node, uses: Counter[Node]) -> Node | None:
    """Merging axes that have changed places takes a copy, which each reader would make anew."""
    if (turned := merged_transposition(node)) is None:
        return None
    if _is_shuffle_of_channels(node, turned):
        return Task(node.dtype, node.shape, [turned], node.position, "shuffle")
    if not may_be_stored_as(turned, uses):
        node.inputs = [copy_of(turned, node.position)]
    return None


def simplify(graph: Graph, backward_start: int) -> None:
    graph.rewrite(_store_constants)
    _merge_equals(graph, backward_start)
    graph.rewrite(_absorb)
    _rectify_products(graph, backward_start)
    join_last_layers(graph)
    _widen_products(graph)
    graph.rewrite(_narrow_before_moving)
    _widen_after_viewing(graph, backward_start)
    graph.rewrite(Parts(backward_start).rule)
    graph.rewrite(join_gradients)
    graph.rewrite(lambda node, _: composed_transposes(node))
    graph.rewrite(_copy_once)
    _merge_equals(graph, backward_start)
