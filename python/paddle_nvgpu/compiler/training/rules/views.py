"""The ops that show a tensor another way or put several side by side, and their gradients."""

from __future__ import annotations

from paddle_nvgpu.compiler import nodes
from paddle_nvgpu.compiler.lowering.site import RULES as DEPLOYED
from paddle_nvgpu.compiler.lowering.site import Unsupported
from paddle_nvgpu.compiler.nodes import FLOATS, Constant, Node
from paddle_nvgpu.compiler.source import UPDATING, Op, Source
from paddle_nvgpu.compiler.training.nodes import Joined, Task, uniform
from paddle_nvgpu.compiler.training.rules.site import RULES, Results, TrainingSite, rule
from paddle_nvgpu.compiler.training.sizes import spelling

RESHAPING = ("reshape", "flatten", "squeeze", "unsqueeze")
RESHAPING_GRADIENTS = tuple(f"{name}_grad" for name in RESHAPING)
SPLITTING = ("split", "split_with_num", "unbind")
MOST_PARTS = 4
# They have no form that works in place, which Paddle might choose for them.
CACHE_READERS = (
    "flash_attn",
    "flashmask_attention",
    "memory_efficient_attention",
    "matmul",
    "transpose",
)

RULES.update({name: DEPLOYED[name] for name in ("builtin.split", "builtin.slice")})


@rule(*RESHAPING, *SPLITTING, "transpose", "slice")
def _view(site: TrainingSite) -> Results:
    x = site.real(0)  # a kernel's steps are floats, which would not copy other dtypes exactly
    wanted = site.names.held.get(site.op.inputs[1], ()) if site.op.name == "reshape" else ()
    if wanted and not isinstance(site.inputs[1], Constant) and not isinstance(x, Constant):
        spelt = spelling(wanted, site.named_shape(0))
        if spelt.count(-1) == wanted.count(-1) <= 1:
            return site.view(x, "reshape", spelt, site.like.shape)
    return DEPLOYED[site.op.name](site)


def is_view_of_a_cache(source: Source, op: Op) -> bool:
    """Whether it reshapes a tensor that was updated in place, for ops that only read it."""
    update = source.producer.get(op.inputs[0]) if op.name in RESHAPING else None
    if update is None or update.name not in UPDATING:
        return False
    readers = source.users[op.outputs[0]]
    if not readers or any(reader.name not in CACHE_READERS for reader in readers):
        return False
    end = max(reader.position for reader in readers)
    return not any(map(source.changed_by, source.ops[op.position : end]))


def alias(site: TrainingSite) -> Task:
    """Paddle's own op would copy the whole cache for each token."""
    reshaped = _view(site)
    assert isinstance(reshaped, Node)
    return Task(reshaped.dtype, reshaped.shape, [reshaped], site.op.position, "alias")


def _forward_result(site: TrainingSite) -> int | None:
    """The gradient's op does not name it, so it must be the only one that fits."""
    types, name = site.source.types, site.op.name.removesuffix("_grad")
    results = [
        op.outputs[0]
        for op in site.source.users[site.op.inputs[0]]
        if op.name == name and op.inputs[0] == site.op.inputs[0]
    ]
    fitting = [each for each in results if len(types[each].shape) == site.real(1).rank]
    return fitting[0] if len(fitting) == 1 else None


@rule(*RESHAPING_GRADIENTS)
def _reshape_grad(site: TrainingSite) -> Results:
    shape = spelt = site.like.shape
    if shape.count(-1) > 1 and (result := _forward_result(site)) is not None:
        spelt = spelling(site.named_shape(0), site.names.shapes[result])
    if spelt.count(-1) > 1:
        raise Unsupported("its shape is unknown")
    return site.view(site.real(1), "reshape", spelt, shape)


@rule("transpose_grad")
def _transpose_grad(site: TrainingSite) -> Results:
    dout = site.real(0)
    order = [axis % dout.rank for axis in site.setting("perm")]
    if isinstance(dout, Constant) or len(order) != dout.rank:
        raise Unsupported("its order does not fit its input")
    return nodes.transposed(dout, [order.index(at) for at in range(dout.rank)], site.op.position)


@rule("builtin.combine")
def _combine(site: TrainingSite) -> Results:
    return [site.tensor(number) for number in range(len(site.inputs))]


def _equal_parts(site: TrainingSite, axis: int) -> list[Node]:
    parts = site.members(0)
    first = parts[0]
    is_last = first.rank > 0 and int(site.scalar("axis", axis)) in (-1, first.rank - 1)
    are_alike = all((x.dtype, x.shape) == (first.dtype, first.shape) for x in parts)
    if not (is_last and are_alike and first.dtype in FLOATS and first.shape[-1] > 0):
        raise Unsupported("its parts are not equal ones along the last axis")
    if not 1 < len(parts) <= MOST_PARTS:
        raise Unsupported("it has one part, or many")
    return parts


@rule("concat")
def _concat(site: TrainingSite) -> Results:
    like = site.like
    return Joined(like.dtype, like.shape, _equal_parts(site, 1), like.position)


@rule("concat_grad")
def _concat_grad(site: TrainingSite) -> Results:
    parts, dout = _equal_parts(site, 2), site.real(1)
    return [site.view(dout, "part", (-1, at, len(parts)), x.shape) for at, x in enumerate(parts)]


@rule("slice_grad")
def _slice_grad(site: TrainingSite) -> Results:
    like, dout, dropped = site.like, site.real(1), site.setting("decrease_axis")
    starts, last = site.setting("starts", 2), like.rank - 1
    if site.setting("axes") != [last] or dropped not in ([], [last]) or len(starts) != 1:
        raise Unsupported("it is not along the last axis")
    if dropped:
        dout = site.view(dout, "unsqueeze", [last], (*dout.shape, 1))
    size, width = like.shape[-1], dout.shape[-1]
    start = starts[0] + size if starts[0] < 0 else starts[0]
    is_part = dout.rank == like.rank and min(size, width) > 0 and 0 <= start < size
    if not is_part or size % width or start % width or not 1 < size // width <= MOST_PARTS:
        raise Unsupported("it is not one of a few equal parts")
    zero = uniform(0, (), like.position)
    parts = [dout if at == start else zero for at in range(0, size, width)]
    return Joined(like.dtype, like.shape, parts, like.position)
