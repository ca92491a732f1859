"""The ops that are one formula or a few, and their gradients."""

from __future__ import annotations

from paddle_nvgpu.compiler.lowering import elementwise
from paddle_nvgpu.compiler.lowering.constants import rounded
from paddle_nvgpu.compiler.lowering.site import RULES as DEPLOYED
from paddle_nvgpu.compiler.lowering.site import Site, Unsupported
from paddle_nvgpu.compiler.nodes import FLOATS, Constant, Formula, Node
from paddle_nvgpu.compiler.training.nodes import Task, number_in, uniform
from paddle_nvgpu.compiler.training.rules.site import RULES, Results, TrainingSite, rule

AS_DEPLOYED = (
    *("where", "square", "reciprocal", "pow", "gelu", "relu6", "clip", "hardsigmoid", "leaky_relu"),
    *("mish", "prelu", "assign", "full", "full_int_array", *elementwise.UNARY, *elementwise.BINARY),
    *elementwise.MIRRORED,
)
RULES.update({name: DEPLOYED[name] for name in AS_DEPLOYED})

# The formula for each op's gradient. It takes the op's last input, and then its first.
GRADIENTS = {
    **{f"{name}_grad": f"{name}_grad" for name in ("relu", "relu6", "sigmoid", "silu", "tanh")},
    **{f"{name}_grad": f"{name}_grad" for name in ("sqrt", "rsqrt", "reciprocal", "erf")},
    **{f"{name}_grad": f"{name}_grad" for name in ("sin", "cos", "abs")},
    "swish_grad": "silu_grad",
    "hardswish_grad": "hard_swish_grad",
    "exp_grad": "multiply",
    "log_grad": "divide",
}


@rule("share_data_")
def _detach(site: TrainingSite) -> Results:
    return site.real(0)


@rule("cast")
def _cast(site: TrainingSite) -> Results:
    x = site.tensor(0)
    if isinstance(x, Constant) and x.dtype not in FLOATS and x.size > 1:
        raise Unsupported("it works on sizes or constants")
    return DEPLOYED["cast"](Site(site.source, site.op, site.inputs))


@rule("scale")
def _scale(site: TrainingSite) -> Results:
    if site.term(0) is None and site.scalar("bias") == 0 and abs(site.scalar("scale", 1)) <= 1:
        return site.real(0)  # higher derivatives scale many zeros
    return DEPLOYED["scale"](site)


@rule("full_like")
def _full_like(site: TrainingSite) -> Results:
    like, value = site.like, site.inputs[1]
    if like.dtype not in FLOATS or min(like.shape, default=1) < 0:
        raise Unsupported("it fills a size that is unknown, or is not of floats")
    if not isinstance(value, Constant) or site.op.attributes.get("place") == "cpu":
        raise Unsupported("its value is known only at run time, or it is for the host")
    filled = uniform(float(rounded(value.load(), like.dtype).flat[0]), like.shape, like.position)
    filled.dtype = like.dtype
    return filled


@rule(*GRADIENTS)
def _unary_grad(site: TrainingSite) -> Results:
    return site.formula(GRADIENTS[site.op.name], site.real(-1), site.real(0))


@rule("gelu_grad")
def _gelu_grad(site: TrainingSite) -> Results:
    name = "tanh_gelu_grad" if site.setting("approximate") else "gelu_grad"
    return site.formula(name, site.real(1), site.real(0))


@rule("hardsigmoid_grad")
def _hardsigmoid_grad(site: TrainingSite) -> Results:
    return site.formula("hard_sigmoid_grad", site.real(1), site.real(0), site.scalar("slope"))


@rule("leaky_relu_grad")
def _leaky_relu_grad(site: TrainingSite) -> Results:
    slope = site.scalar("negative_slope")
    return site.formula("leaky_relu_grad", site.real(1), site.real(0), slope)


@rule("mish_grad")
def _mish_grad(site: TrainingSite) -> Results:
    return site.formula("mish_grad", site.real(1), site.real(0), site.scalar("lambda"))


@rule("prelu_grad")
def _prelu_grad(site: TrainingSite) -> Results:
    x, vector, dout = map(site.real, range(3))
    if site.setting("mode") == "element" or x.rank < 2 or vector.rank != 1 or vector.shape[0] < 1:
        raise Unsupported("each element has its own slope, or their number is unknown")
    slopes = elementwise.along_channels(site, vector, x, site.setting("data_format"))
    shared = [axis for axis in range(-x.rank, 0) if axis != -slopes.rank or vector.shape == (1,)]
    terms = site.reduced("sum", site.formula("prelu_alpha_grad", dout, x), shared)
    return site.wanted(
        lambda: site.formula("prelu_grad", dout, x, slopes),
        lambda: site.view(terms, "reshape", vector.shape, vector.shape),
    )


@rule("expand")
def _expand(site: TrainingSite) -> Results:
    x, shape = site.real(0), site.like.shape
    if isinstance(x, Constant) or min(x.shape + shape, default=1) < 0:
        raise Unsupported("it works on a constant, or a size is unknown")
    return site.spread(x, shape)


@rule("expand_grad")
def _expand_grad(site: TrainingSite) -> Results:
    return site.summed_to(site.real(1), 0, [1])


@rule("clip_grad")
def _clip_grad(site: TrainingSite) -> Results:
    x, low, high = site.real(0), site.scalar("min", 2), site.scalar("max", 3)
    not_above = site.formula("where", site.formula("less_equal", x, high), site.real(1), 0)
    return site.formula("where", site.formula("less_equal", low, x), not_above, 0)


def _raised(site: TrainingSite, x: Node, exponent: float) -> Node:
    if exponent in (2, 3):
        return site.formula("multiply", _raised(site, x, exponent - 1), x)
    return x if exponent == 1 else site.formula("power", x, exponent)


def _power_gradient(site: TrainingSite, dout: Node, exponent: float) -> Node:
    if exponent == 0:
        raise Unsupported("its exponent is 0")
    slope = site.formula("multiply", _raised(site, site.real(0), exponent - 1), exponent)
    return site.formula("multiply", dout, slope)


def _fixed_exponent(site: TrainingSite) -> float | None:
    x, y = site.real(0), site.real(1)
    return number_in(y) if isinstance(y, Constant) and y.size == 1 and y.rank <= x.rank else None


@rule("elementwise_pow")
def _power(site: TrainingSite) -> Results:
    exponent = _fixed_exponent(site)
    return (
        DEPLOYED[site.op.name](site) if exponent is None else _raised(site, site.real(0), exponent)
    )


@rule("elementwise_pow_grad")
def _elementwise_pow_grad(site: TrainingSite) -> Results:
    if (exponent := _fixed_exponent(site)) is None:
        raise Unsupported("its exponent is a tensor")
    return _power_gradient(site, site.real(2), exponent)


@rule("square_grad", "pow_grad")
def _pow_grad(site: TrainingSite) -> Results:
    return _power_gradient(
        site, site.real(1), 2 if site.op.name == "square_grad" else site.scalar("y")
    )


def _of_both(site: TrainingSite, of_x: Node, of_y: Node, x: int = 0, y: int = 1) -> Results:
    if site.op.attributes.get("axis", -1) != -1:
        raise Unsupported("it broadcasts from an axis of its own")
    others = range(y + 1)
    return site.wanted(
        lambda: site.summed_to(of_x, x, others), lambda: site.summed_to(of_y, y, others)
    )


@rule("add_grad")
def _add_grad(site: TrainingSite) -> Results:
    return _of_both(site, site.real(2), site.real(2))


@rule("subtract_grad")
def _subtract_grad(site: TrainingSite) -> Results:
    return _of_both(site, site.real(2), site.formula("multiply", site.real(2), -1))


@rule("multiply_grad")
def _multiply_grad(site: TrainingSite) -> Results:
    x, y, dout = map(site.real, range(3))
    return _of_both(site, site.formula("multiply", dout, y), site.formula("multiply", dout, x))


@rule("divide_grad")
def _divide_grad(site: TrainingSite) -> Results:
    y, out, dout = map(site.real, range(1, 4))
    of_x = site.formula("divide", dout, y)
    return _of_both(site, of_x, site.formula("multiply", site.formula("multiply", of_x, out), -1))


@rule("maximum_grad", "minimum_grad")
def _extremum_grad(site: TrainingSite) -> Results:
    x, y, dout = map(site.real, range(3))
    larger, smaller = (site.formula("maximum_grad", dout, *pair) for pair in ((x, y), (y, x)))
    return _of_both(
        site, *((larger, smaller) if site.op.name == "maximum_grad" else (smaller, larger))
    )


@rule("where_grad")
def _where_grad(site: TrainingSite) -> Results:
    chosen, dout = site.tensor(0), site.real(3)
    of_x, of_y = site.formula("where", chosen, dout, 0), site.formula("where", chosen, 0, dout)
    return _of_both(site, of_x, of_y, x=1, y=2)


@rule("masked_fill")
def _masked_fill(site: TrainingSite) -> Results:
    return site.formula("where", site.tensor(1), site.real(2), site.real(0))


@rule("masked_fill_grad")
def _masked_fill_grad(site: TrainingSite) -> Results:
    filled, dout, operands = site.tensor(1), site.real(3), range(3)
    return site.wanted(
        lambda: site.summed_to(site.formula("where", filled, 0, dout), 0, operands),
        lambda: site.summed_to(site.formula("where", filled, dout, 0), 2, operands),
    )


@rule("add_n")
def _add_n(site: TrainingSite) -> Results:
    members = site.members(0)
    if any(each.dtype not in FLOATS for each in members):
        raise Unsupported("it adds sparse tensors, or is not of floats")
    terms = [each for each in members if not isinstance(each, Constant) or number_in(each) != 0]
    return site.total(*terms) or members[0]


def _kept(site: TrainingSite, x: Node, mask: Node) -> Node:
    rate = site.scalar("p", 2)
    if site.setting("mode") == "upscale_in_train" and rate < 1:
        x = site.formula("multiply", x, 1 / (1 - rate))
    return site.formula("where", mask, x, 0)


def _model_of(x: Node) -> Node:
    """A tensor of its shape, that is likely to be in memory anyway."""
    while isinstance(x, Formula):
        tensors = [each for each in x.inputs if not (isinstance(each, Constant) and not each.rank)]
        if len(set(tensors)) != 1:
            break
        x = tensors[0]
    return x


@rule("dropout")
def _dropout(site: TrainingSite) -> Results:
    if site.setting("is_test"):
        return DEPLOYED["dropout"](site)
    x, rate, shape = site.real(0), site.scalar("p", 2), site.like.shape
    if site.optional(1) or site.setting("fix_seed") or not 0 <= rate <= 1:
        raise Unsupported("it has a seed of its own, or an unusual rate")
    if min(shape, default=1) < 0:
        mask = Task("uint8", shape, [_model_of(x)], site.op.position, "mask", (rate,))
    else:
        mask = Task("uint8", shape, [], site.op.position, "mask", (rate, *shape))
    return _kept(site, x, mask), mask


@rule("dropout_grad")
def _dropout_grad(site: TrainingSite) -> Results:
    if site.setting("is_test"):
        raise Unsupported("it is not in training mode")
    return _kept(site, site.real(1), site.tensor(0))


def _product(site: TrainingSite, factor: float, *terms: Node | None) -> Node | None:
    result: Node = site.number(factor)
    for term in terms:
        if term is None:
            return None
        result = site.formula("multiply", term, result)
    return result


@rule("tanh_double_grad")
def _tanh_double_grad(site: TrainingSite) -> Results:
    out, dout, ddx = site.real(0), site.term(1), site.term(2)
    return site.wanted(
        lambda: _product(site, -2, out, dout, ddx),
        lambda: ddx and site.formula("tanh_grad", ddx, out),
    )


@rule("tanh_triple_grad")
def _tanh_triple_grad(site: TrainingSite) -> Results:
    out, dout, ddx, of_out, of_ddout = site.real(0), *map(site.term, range(1, 5))
    return site.wanted(
        lambda: site.total(
            _product(site, -2, ddx, dout, of_out), _product(site, -2, ddx, out, of_ddout)
        ),
        lambda: _product(site, -2, out, ddx, of_out),
        lambda: site.total(
            of_ddout and site.formula("tanh_grad", of_ddout, out),
            _product(site, -2, out, dout, of_out),
        ),
    )


@rule("add_double_grad")
def _add_double_grad(site: TrainingSite) -> Results:
    shape, both = site.real(1).shape, site.total(site.term(2), site.term(3))
    if min(shape, default=1) < 0 or site.setting("axis") != -1:
        raise Unsupported("it may broadcast along a size that is unknown")
    return site.spread(both, shape) if both else site.zeros(shape)


@rule("add_triple_grad")
def _add_triple_grad(site: TrainingSite) -> Results:
    if None in (site.optional(0), site.optional(1)):
        raise Unsupported("an input is missing")
    return _of_both(site, site.real(2), site.real(2))
