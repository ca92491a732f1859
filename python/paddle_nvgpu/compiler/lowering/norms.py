"""Reductions, and the ops that are formulas around reductions or around stored statistics."""

from __future__ import annotations

import numpy as np

from paddle_nvgpu.compiler import nodes
from paddle_nvgpu.compiler.lowering.elementwise import along_channels
from paddle_nvgpu.compiler.lowering.site import Site, Unsupported, rule
from paddle_nvgpu.compiler.lowering.views import viewed
from paddle_nvgpu.compiler.nodes import Change, Constant, Node, Softmax
from paddle_nvgpu.compiler.source import Array


@rule("sum", "mean", "max")
def _reduction(site: Site) -> Node:
    x, like = site.real(0), site.like
    if x.rank == 0 or like.dtype != x.dtype:
        raise Unsupported("it has no axis, or converts")
    axes = np.ravel(site.setting("axis", 1)).tolist() or range(x.rank)
    node = nodes.reduced(site.op.name, like, x, axes)
    if not site.setting("keepdim"):
        node.drops_axes, node.shape = True, like.shape
        if like.rank != x.rank - len(node.axes):
            raise Unsupported("its result has an unusual shape")
    return node


@rule("softmax")
def _softmax(site: Site) -> Node:
    x = site.real(0)
    if x.rank == 0:
        raise Unsupported("it has no axis")
    return Softmax(x.dtype, x.shape, [x], site.op.position, site.setting("axis") % x.rank)


def _scaled_and_shifted(site: Site, x: Node, scale: Node | None, shift: Node | None) -> Node:
    if scale and shift:
        return site.formula("multiply_add", x, scale, shift)
    if scale:
        return site.formula("multiply", x, scale)
    return site.formula("add", x, shift) if shift else x


@rule("layer_norm")
def _layer_norm(site: Site) -> Node:
    x, first = site.real(0), site.setting("begin_norm_axis")
    axes, row = range(first, x.rank), x.shape[first:]
    if not 0 <= first < x.rank or (len(row) > 1 and min(row) <= 0):
        raise Unsupported("the shape of its rows is unknown")
    scale, shift = (site.optional(number) for number in (1, 2))
    if len(row) > 1:
        scale, shift = (v and viewed(site, v, Change("reshape", row), row) for v in (scale, shift))
    centred = site.formula("subtract", x, nodes.reduced("mean", site.like, x, axes))
    variance = nodes.reduced("mean", site.like, site.formula("multiply", centred, centred), axes)
    inverse = site.formula("rsqrt", site.formula("add", variance, site.scalar("epsilon")))
    return _scaled_and_shifted(site, site.formula("multiply", centred, inverse), scale, shift)


def _folded_batch_norm(site: Site, x: Node, vectors: list[Constant | None], epsilon: float) -> Node:
    def load(number: int, absent: float) -> Array:
        vector = vectors[number]
        return np.asarray(vector.load() if vector else absent, np.float64)

    def factor() -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(load(2, 1) / np.sqrt(load(1, 1) + epsilon))

    def shift() -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(load(3, 0) - load(0, 0) * factor())

    shape = next(vector.shape for vector in vectors if vector)
    folded = (nodes.constant(site.like, shape, each) for each in (factor, shift))
    return site.formula("multiply_add", x, *folded)


@rule("batch_norm", "batch_norm_")
def _batch_norm(site: Site) -> Node:
    x, epsilon = site.real(0), site.scalar("epsilon")
    is_frozen = site.setting("is_test") and not site.setting("trainable_statistics")
    if not (is_frozen or site.setting("use_global_stats")) or x.rank < 2:
        raise Unsupported("it takes its statistics from the batch")

    def per_channel(vector: Node) -> Node:
        return along_channels(site, vector, x, site.setting("data_format"))

    mean, variance = per_channel(site.real(1)), per_channel(site.real(2))
    scale, shift = ((each := site.optional(number)) and per_channel(each) for number in (3, 4))
    vectors = [mean, variance, scale, shift]
    constants = [each if isinstance(each, Constant) else None for each in vectors]
    # Elsewhere x may lie far from zero, and only subtracting the mean first keeps its digits.
    if constants == vectors and _comes_from_product(x):
        return _folded_batch_norm(site, x, constants, epsilon)
    if isinstance(variance, Constant):
        known = variance
        inverse: Node = nodes.constant(
            site.like, known.shape, lambda: _inverse_root(known.load(), epsilon)
        )
    else:
        inverse = site.formula("rsqrt", site.formula("add", variance, epsilon))
    centred = site.formula("subtract", x, mean)
    return _scaled_and_shifted(site, site.formula("multiply", centred, inverse), scale, shift)


def _inverse_root(variance: Array, epsilon: float) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(1 / np.sqrt(variance.astype(np.float64) + epsilon))


def _comes_from_product(x: Node) -> bool:
    is_biased = isinstance(x, nodes.Formula) and x.name == "add"
    return isinstance(x.inputs[0] if is_biased else x, nodes.Anchored)
