"""Joins a last linear layer to its cross entropy, so that there is one tensor of the logits' size.

The loss overwrites the logits with their *errors*, the softmax less 1 at each label. Their gradient
is the errors times a weight for each row, and those weights go to a product's small side.
"""

from __future__ import annotations

import dataclasses
from collections import Counter

from paddle_nvgpu.compiler import nodes
from paddle_nvgpu.compiler.lowering.views import RESHAPING
from paddle_nvgpu.compiler.nodes import Formula, Graph, Node, View, under_views
from paddle_nvgpu.compiler.training.nodes import (
    LaterResult,
    Task,
    is_cast,
    is_product,
    is_task,
    is_used_once,
    turned,
    view,
)


def _keeps_rows(views: list[View]) -> bool:
    return all(
        each.change.kind in RESHAPING
        and each.shape[-1:] == each.inputs[0].shape[-1:]
        and each.shape[-1] > 1
        for each in views
    )


def _join_loss(node: Node, uses: Counter[Node]) -> Node | None:
    if not isinstance(node, Task) or node.name != "loss":
        return None
    logits, labels = node.inputs
    product, views = under_views(logits)
    if not (is_task(product, "product") and is_used_once(logits, uses) and _keeps_rows(views)):
        return None
    if labels.rank != logits.rank:
        return None
    a, b, *bias = product.inputs
    return dataclasses.replace(node, name="product_loss", inputs=[a, b, labels, *bias])


def _errors_and_weights(x: Node) -> tuple[Node, Node] | None:
    """The factors of `x`, if it is the gradient of logits."""
    dtype = x.dtype
    while is_cast(x):
        x = x.inputs[0]
    if not isinstance(x, Formula) or x.name != "multiply":
        return None
    errors, weights = x.inputs
    saved = under_views(errors)[0]
    if not isinstance(saved, LaterResult) or not is_task(saved.inputs[0], "product_loss"):
        return None
    fits = errors.dtype == dtype and weights.shape == (*errors.shape[:-1], 1)
    return (errors, weights) if fits else None


def _reshape_factors(node: Node, _: Counter[Node]) -> Node | None:
    if not isinstance(node, View) or not _keeps_rows([node]) or node.shape.count(-1) > 1:
        return None
    if not (found := _errors_and_weights(node.inputs[0])):
        return None
    shapes = node.shape, (*node.shape[:-1], 1)
    factors = (
        view(x, "reshape", shape, shape, node.position)
        for x, shape in zip(found, shapes, strict=True)
    )
    return nodes.formula("multiply", node, *factors)


def _move_weights(node: Node, _: Counter[Node]) -> Node | None:
    if not is_product(node):
        return None
    a, b = node.inputs

    def weighted(x: Node, weights: Node) -> Node:
        return nodes.formula("multiply", node, x, weights)

    def product(*factors: Node) -> Node:
        return dataclasses.replace(node, inputs=list(factors))

    if found := _errors_and_weights(a):
        return weighted(product(found[0], b), found[1])
    if found := _errors_and_weights(b):
        return product(turned(weighted(turned(a), found[1])), found[0])
    if found := _errors_and_weights(turned(a)):
        return product(turned(found[0]), weighted(b, found[1]))
    return None


def join_last_layers(graph: Graph) -> None:
    graph.rewrite(_join_loss)
    graph.rewrite(_reshape_factors)
    graph.rewrite(_move_weights)
