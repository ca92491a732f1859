"""Folds the constants that scale and shift a product's result into its weights and one bias."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

import numpy as np

from paddle_nvgpu.compiler import nodes
from paddle_nvgpu.compiler.nodes import Anchored, Constant, Formula, Graph, Node
from paddle_nvgpu.compiler.source import Array

Vector = Callable[[], Array]


def _channel_axis(product: Anchored) -> int:
    """Counted from the end."""
    return -1 if product.anchor.kind == "matmul" or product.anchor.channels_last else -3


def _weight_axis(product: Anchored) -> int:
    return 0 if product.anchor.kind == "conv" else 1


def _per_channel(node: Node, product: Anchored) -> Vector | None:
    """The node's numbers, if it is a constant with one for each channel or one for all."""
    if not isinstance(node, Constant) or node.rank > product.rank:
        return None
    axis, channels = _channel_axis(product), product.inputs[1].shape[_weight_axis(product)]
    if node.size != 1 and not (node.rank >= -axis and node.shape[axis] == node.size == channels):
        return None
    return lambda: np.broadcast_to(node.load().astype(np.float64).ravel(), channels)


def with_bias(node: Node, uses: Counter[Node]) -> tuple[Anchored, Vector | None] | None:
    """Takes apart a product with constant weights and perhaps a bias, if nothing else reads it."""
    parts = node.inputs if isinstance(node, Formula) and node.name == "add" else [node]
    product = parts[0]
    if not isinstance(product, Anchored) or max(uses[node], uses[product]) > 1:
        return None
    if product.anchor.kind == "attention" or not isinstance(product.inputs[1], Constant):
        return None
    bias = _per_channel(parts[1], product) if len(parts) > 1 else None
    return (product, bias) if bias or len(parts) == 1 else None


def biased(product: Anchored, bias: Vector | None, like: Node) -> Node:
    if bias is None:
        return product
    channels = product.inputs[1].shape[_weight_axis(product)]
    shape = (channels,) + (1,) * (-1 - _channel_axis(product))
    return nodes.formula(
        "add", like, product, nodes.constant(like, shape, lambda: bias().reshape(shape))
    )


def _scaled(product: Anchored, factor: Vector, like: Node) -> Anchored:
    x, weight = product.inputs
    assert isinstance(weight, Constant)
    shape = [-1 if axis == _weight_axis(product) else 1 for axis in range(weight.rank)]
    scaled = nodes.constant(
        like, weight.shape, lambda: weight.load() * factor().astype(np.float32).reshape(shape)
    )
    return Anchored(product.dtype, product.shape, [x, scaled], like.position, product.anchor)


def _is_moderate(factor: Vector) -> bool:
    """Otherwise the weights could overflow or vanish where the result would not."""
    size = np.abs(factor())
    return bool(np.all((size < 2.0**40) & ((size > 2.0**-80) | (size == 0))))


def _fold(node: Node, uses: Counter[Node]) -> Node | None:
    if not isinstance(node, Formula) or node.name not in ("add", "multiply", "multiply_add"):
        return None
    if isinstance(node.inputs[0], Constant):
        node.inputs[:2] = node.inputs[1::-1]
    # Half weights would be rounded a second time.
    if not (found := with_bias(node.inputs[0], uses)) or found[0].dtype != "float32":
        return None
    product, bias = found
    vectors = [vector for each in node.inputs[1:] if (vector := _per_channel(each, product))]
    if len(vectors) < len(node.inputs) - 1:
        return None
    factor = None if node.name == "add" else vectors[0]
    shift = None if node.name == "multiply" else vectors[-1]
    # A weight that several products read would get a copy for each.
    if factor and (uses[product.inputs[1]] > 1 or not _is_moderate(factor)):
        return None

    def folded_bias() -> Array:
        earlier = bias() * (factor() if factor else 1) if bias else 0
        return np.asarray(earlier + (shift() if shift else 0))

    product = _scaled(product, factor, node) if factor else product
    return biased(product, folded_bias if bias or shift else None, node)


def fold_into_weights(graph: Graph) -> None:
    graph.rewrite(_fold)
