"""Convolutions and matrix products."""

from __future__ import annotations

from paddle_nvgpu.compiler.lowering.site import Site, Unsupported, rule
from paddle_nvgpu.compiler.lowering.views import transposed
from paddle_nvgpu.compiler.nodes import (
    Anchor,
    Anchored,
    BatchedProduct,
    Constant,
    Node,
    under_views,
)


def _anchored(site: Site, x: Node, weight: Node, anchor: Anchor) -> Node:
    if isinstance(x, Constant) or not x.dtype == weight.dtype == site.like.dtype:
        raise Unsupported("its first input is a constant, or its dtypes differ")
    return Anchored(x.dtype, site.like.shape, [x, weight], site.op.position, anchor)


def _padding(site: Site) -> list[int]:
    """Top, bottom, left and right. Nothing means "SAME"."""
    algorithm, given = site.setting("padding_algorithm"), site.setting("paddings")
    if algorithm != "EXPLICIT":
        return [] if algorithm == "SAME" else [0] * 4
    if len(given) not in (2, 4) or min(given) < 0:
        raise Unsupported("its padding is unusual")
    return list(given) if len(given) == 4 else [given[0], given[0], given[1], given[1]]


def convolution(site: Site, kind: str) -> Anchor:
    strides, dilations, padding = site.setting("strides"), site.setting("dilations"), _padding(site)
    ranks = site.real(0).rank, site.real(1).rank, len(strides), len(dilations)
    if ranks != (4, 4, 2, 2) or min(*strides, *dilations, site.setting("groups")) < 1:
        raise Unsupported("its settings are unusual")
    return Anchor(
        kind,
        site.like.dtype,
        padding,
        strides,
        dilations if padding else [1, 1],  # as Paddle has it
        site.setting("groups"),
        channels_last=site.setting("data_format") == "NHWC",
    )


@rule("conv2d", "depthwise_conv2d")
def _conv(site: Site) -> Node:
    return _anchored(site, site.real(0), site.real(1), convolution(site, "conv"))


@rule("conv2d_transpose")
def _transposed_conv(site: Site) -> Node:
    anchor, weight = convolution(site, "transposed_conv"), site.real(1)
    extra = [*site.setting("output_padding"), *site.setting("output_size", 2)]
    tiles = list(weight.shape[2:]) == anchor.strides and anchor.dilations == [1, 1]
    if not tiles or anchor.padding != [0] * 4 or anchor.groups != 1 or any(extra):
        raise Unsupported("its windows overlap, or it has padding or groups")
    return _anchored(site, site.real(0), weight, anchor)


def _turned(site: Site, x: Node, is_turned: bool) -> Node:
    if not is_turned or x.rank < 2:
        return x
    return transposed(site, x, [*range(x.rank - 2), x.rank - 1, x.rank - 2])


def _product(site: Site, x: Node, y: Node) -> Node:
    base = under_views(y)[0]
    if y.rank == 2 and (isinstance(base, Constant) or getattr(base, "is_parameter", False)):
        return _anchored(site, x, y, Anchor("matmul", x.dtype))
    if x.rank != 4 or y.rank != 4 or isinstance(x, Constant) or isinstance(y, Constant):
        raise Unsupported("it multiplies two activations")
    return BatchedProduct(x.dtype, site.like.shape, [x, y], site.op.position)


@rule("matmul")
def _matmul(site: Site) -> Node:
    x = _turned(site, site.real(0), site.setting("transpose_x"))
    return _product(site, x, _turned(site, site.real(1), site.setting("transpose_y")))


@rule("linear_v2")
def _linear(site: Site) -> Node:
    weight = _turned(site, site.real(1), bool(site.op.attributes.get("transpose_weight")))
    return site.formula("add", _product(site, site.real(0), weight), site.real(2))
