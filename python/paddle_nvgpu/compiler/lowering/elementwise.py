"""The ops that are one formula or a few, and those that do nothing."""

from __future__ import annotations

from paddle_nvgpu.compiler.lowering.constants import rounded
from paddle_nvgpu.compiler.lowering.site import Site, Unsupported, rule
from paddle_nvgpu.compiler.lowering.views import viewed
from paddle_nvgpu.compiler.nodes import FLOATS, HALVES, IDENTITY, Change, Constant, Node

UNARY = {
    **{name: name for name in ("relu", "sigmoid", "silu", "tanh", "exp", "log", "sqrt", "rsqrt")},
    **{name: name for name in ("abs", "erf", "sin", "cos")},
    "hardswish": "hard_swish",
    "swish": "silu",
}
BINARY = {
    **{name: name for name in ("add", "subtract", "multiply", "divide", "maximum", "minimum")},
    "elementwise_pow": "power",
    "less_than": "less",
    "less_equal": "less_equal",
}
MIRRORED = {"greater_than": "less", "greater_equal": "less_equal"}


@rule(*UNARY)
def _unary(site: Site) -> Node:
    return site.formula(UNARY[site.op.name], site.real(0))


@rule(*BINARY)
def _binary(site: Site) -> Node:
    return site.formula(BINARY[site.op.name], site.real(0), site.real(1))


@rule(*MIRRORED)
def _mirrored(site: Site) -> Node:
    return site.formula(MIRRORED[site.op.name], site.real(1), site.real(0))


@rule("where")
def _where(site: Site) -> Node:
    return site.formula("where", site.tensor(0), site.real(1), site.real(2))


@rule("square")
def _square(site: Site) -> Node:
    return site.formula("multiply", site.real(0), site.real(0))


@rule("reciprocal")
def _reciprocal(site: Site) -> Node:
    return site.formula("divide", 1, site.real(0))


@rule("pow")
def _pow(site: Site) -> Node:
    x, exponent = site.real(0), site.scalar("y", 1)
    if exponent not in (2, 3):
        return site.formula("power", x, exponent)
    square = site.formula("multiply", x, x)
    return square if exponent == 2 else site.formula("multiply", square, x)


@rule("gelu")
def _gelu(site: Site) -> Node:
    return site.formula("tanh_gelu" if site.setting("approximate") else "gelu", site.real(0))


@rule("relu6")
def _relu6(site: Site) -> Node:
    return site.formula("clip", site.real(0), 0, 6)


@rule("clip")
def _clip(site: Site) -> Node:
    low, high = site.scalar("min", 1), site.scalar("max", 2)
    if not low <= high:
        raise Unsupported("its bounds are not in order")
    return site.formula("clip", site.real(0), low, high)


@rule("hardtanh")
def _hardtanh(site: Site) -> Node:
    return site.formula("clip", site.real(0), site.scalar("t_min"), site.scalar("t_max"))


@rule("hardsigmoid")
def _hardsigmoid(site: Site) -> Node:
    return site.formula("hard_sigmoid", site.real(0), site.scalar("slope"), site.scalar("offset"))


@rule("leaky_relu")
def _leaky_relu(site: Site) -> Node:
    return site.formula("prelu", site.real(0), site.scalar("negative_slope"))


@rule("mish")
def _mish(site: Site) -> Node:
    return site.formula("mish", site.real(0), site.scalar("lambda"))


def along_channels(site: Site, vector: Node, x: Node, data_format: str) -> Node:
    """Reshapes one number for each channel so that it broadcasts to `x`."""
    ones = 0 if data_format.endswith("C") else max(x.rank - 2, 0)
    count = vector.shape[0] if vector.rank == 1 else -1
    return viewed(site, vector, Change("reshape", (-1,) + (1,) * ones), (count,) + (1,) * ones)


@rule("prelu")
def _prelu(site: Site) -> Node:
    x, slopes = site.real(0), site.real(1)
    if site.setting("mode") == "element" or x.rank < 2:
        raise Unsupported("each element has its own slope")
    return site.formula("prelu", x, along_channels(site, slopes, x, site.setting("data_format")))


@rule("scale")
def _scale(site: Site) -> Node:
    x, factor, bias = site.real(0), site.scalar("scale", 1), site.scalar("bias")
    if bias != 0 and factor != 1 and site.setting("bias_after_scale"):
        return site.formula("multiply_add", x, factor, bias)
    x = x if bias == 0 else site.formula("add", x, bias)
    return x if factor == 1 else site.formula("multiply", x, factor)


@rule("dropout")
def _dropout(site: Site) -> Node:
    if not site.setting("is_test"):
        raise Unsupported("it is in training mode")
    if site.setting("mode") == "upscale_in_train" or (share := site.scalar("p", 2)) == 0:
        return site.real(0)
    return site.formula("multiply", site.real(0), 1 - share)


@rule("assign")
def _assign(site: Site) -> Node:
    return site.real(0)


@rule("cast")
def _cast(site: Site) -> Node:
    x, like = site.tensor(0), site.like
    if like.dtype not in FLOATS or x.dtype == "other":
        raise Unsupported(f"it converts {x.dtype} to {like.dtype}")
    if x.dtype == like.dtype:
        return x
    if isinstance(x, Constant):
        return Constant(
            like.dtype,
            x.shape,
            [],
            like.position,
            lambda: rounded(x.load(), like.dtype),
            (x.key, like.dtype),
        )
    return site.formula(f"to_{like.dtype}" if like.dtype in HALVES else IDENTITY, x)
