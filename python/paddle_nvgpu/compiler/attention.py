"""Finds attention among plain ops, and writes out the other softmaxes."""

from __future__ import annotations

import itertools
from collections import Counter

import numpy as np

from paddle_nvgpu.compiler import folding, nodes
from paddle_nvgpu.compiler.nodes import (
    Anchor,
    Anchored,
    BatchedProduct,
    Change,
    Constant,
    Formula,
    Graph,
    Node,
    Softmax,
    View,
)

SWAP_LAST, SWAP_MIDDLE = [0, 1, 3, 2], [0, 2, 1, 3]


def _without_factors(node: Node) -> tuple[Node, float]:
    """Also looks through casts between floats, since the kernel rounds nothing."""
    scale = 1.0
    while isinstance(node, Formula):
        first, last = node.inputs[0], node.inputs[-1]
        is_number = isinstance(last, Constant) and last.size == 1 and last.rank <= first.rank
        if is_number and isinstance(last, Constant) and node.name in ("multiply", "divide"):
            if not 0 < last.number < np.inf:
                break
            scale *= last.number if node.name == "multiply" else 1 / last.number
        elif not (node.name.startswith(("to_", nodes.IDENTITY)) and first.dtype in nodes.FLOATS):
            break
        node = first
    return node, scale


def _scores(node: Node) -> tuple[BatchedProduct, float, list[Node]] | None:
    """The product, its factor, and the mask if there is one."""
    node, scale = _without_factors(node)
    if isinstance(node, BatchedProduct):
        return node, scale, []
    if isinstance(node, Formula) and node.name == "add" and scale == 1:
        for term, mask in itertools.permutations(node.inputs):
            product, scale = _without_factors(term)
            if isinstance(product, BatchedProduct) and mask.rank <= 4:
                return product, scale, [mask]
    return None


def _projected_together(operands: list[Node], uses: Counter[Node]) -> list[Node]:
    """Makes the projections of one input a single product, which each operand is a part of."""
    chains = [nodes.under_views(operand) for operand in operands]
    found = [folding.with_bias(base, uses) for base, _ in chains]
    parts = [each for each in found if each and each[0].anchor.kind == "matmul"]
    is_shared = any(uses[view] > 1 for _, views in chains for view in views)
    if (
        len(parts) < len(operands)
        or is_shared
        or len({product.inputs[0] for product, _ in parts}) > 1
    ):
        return operands
    first = min((product for product, _ in parts), key=lambda product: product.position)
    weights = [weight for product, _ in parts if isinstance(weight := product.inputs[1], Constant)]
    ends = list(itertools.accumulate(weight.shape[1] for weight in weights))
    joined = nodes.constant(
        first, (weights[0].shape[0], ends[-1]), lambda: np.hstack([each.load() for each in weights])
    )
    joined.key = tuple(weight.key for weight in weights)
    biases = [(bias, weight.shape[1]) for (_, bias), weight in zip(parts, weights, strict=True)]
    shape = (*first.shape[:-1], ends[-1])
    whole = folding.biased(
        Anchored(first.dtype, shape, [first.inputs[0], joined], first.position, first.anchor),
        lambda: np.concatenate([bias() if bias else np.zeros(size) for bias, size in biases]),
        first,
    )
    together: list[Node] = []
    for (base, views), start, end in zip(chains, [0, *ends], ends, strict=False):
        part = View(
            base.dtype, base.shape, [whole], base.position, Change("slice", (-1, start, end))
        )
        for view in views:
            part = View(view.dtype, view.shape, [part], view.position, view.change)
        together.append(part)
    return together


def _attention(node: Node, uses: Counter[Node]) -> Node | None:
    if not isinstance(node, BatchedProduct):
        return nodes.composed_transposes(node)  # one of which may be attention's own
    weights, factor = _without_factors(node.inputs[0])
    if not isinstance(weights, Softmax) or weights.axis != 3 or factor != 1:
        return None
    if not (scores := _scores(weights.inputs[0])):
        return None
    product, scale, mask = scores
    (q, q_scale), (k, k_scale) = map(_without_factors, product.inputs)
    operands = [q, nodes.transposed(k, SWAP_LAST, product.position), node.inputs[1]]
    anchor = Anchor("attention", node.dtype, scale=scale * q_scale * k_scale)
    shape = tuple(node.shape[axis] for axis in SWAP_MIDDLE)
    inputs = _projected_together(operands, uses) + mask
    attention = Anchored(node.dtype, shape, inputs, node.position, anchor)
    return nodes.transposed(attention, SWAP_MIDDLE, node.position)


def _softmax(node: Node, _uses: Counter[Node]) -> Node | None:
    if not isinstance(node, Softmax):
        return None
    [x], axes = node.inputs, [node.axis]
    below_peak = nodes.formula("subtract", node, x, nodes.reduced("max", node, x, axes))
    weights = nodes.formula("exp", node, below_peak)
    return nodes.formula("divide", node, weights, nodes.reduced("sum", node, weights, axes))


def find_attention(graph: Graph) -> None:
    graph.rewrite(_attention)
    graph.rewrite(_softmax)
