"""The ops that put a few equal parts side by side, and the gradients that do so or undo it."""

from __future__ import annotations

from paddle_nvgpu.compiler.lowering.site import Unsupported
from paddle_nvgpu.compiler.nodes import FLOATS, Node
from paddle_nvgpu.compiler.training.nodes import Joined, uniform, with_axis, with_size
from paddle_nvgpu.compiler.training.rules.site import Results, TrainingSite, rule

MOST_PARTS = 4


@rule("builtin.combine")
def _combine(site: TrainingSite) -> Results:
    return [site.tensor(number) for number in range(len(site.inputs))]


def _equal_parts(site: TrainingSite) -> list[Node]:
    parts = site.members(0)
    first = parts[0]
    if first.dtype not in FLOATS or any(
        (x.dtype, x.shape) != (first.dtype, first.shape) for x in parts
    ):
        raise Unsupported("its parts are not equal, or not of floats")
    if not 1 < len(parts) <= MOST_PARTS:
        raise Unsupported("it has one part, or many")
    # A kernel would broadcast sizes that Paddle refuses. Those of gradients always fit.
    values = site.source.producer[site.op.inputs[0]].inputs
    if site.op.position < site.backward_start and len({site.names.shapes[x] for x in values}) > 1:
        raise Unsupported("its parts may differ in a size that is unknown")
    return parts


def _axis_of(site: TrainingSite, number: int | None, rank: int) -> int:
    """It is negative."""
    if not -rank <= (axis := int(site.scalar("axis", number))) < rank:
        raise Unsupported("its axis is unusual")
    return axis % rank - rank


def _concatenated(site: TrainingSite, number: int) -> tuple[list[Node], int]:
    parts = _equal_parts(site)
    if parts[0].shape[axis := _axis_of(site, number, parts[0].rank)] <= 0:
        raise Unsupported("its parts may not be equal")
    return parts, axis


@rule("concat")
def _concat(site: TrainingSite) -> Results:
    like, (parts, axis) = site.like, _concatenated(site, 1)
    return Joined(like.dtype, like.shape, parts, like.position, axis)


@rule("concat_grad")
def _concat_grad(site: TrainingSite) -> Results:
    (parts, axis), dout = _concatenated(site, 2), site.real(1)
    return [site.view(dout, "part", (axis, at, len(parts)), x.shape) for at, x in enumerate(parts)]


@rule("stack")
def _stack(site: TrainingSite) -> Results:
    like = site.like
    parts, axis = _equal_parts(site), _axis_of(site, None, like.rank)
    parts = [with_axis(x, axis, like.position) for x in parts]
    return Joined(like.dtype, like.shape, parts, like.position, axis)


@rule("stack_grad")
def _stack_grad(site: TrainingSite) -> Results:
    parts, dout = _equal_parts(site), site.real(1)
    axis = _axis_of(site, None, dout.rank)
    return [site.view(dout, "select", (axis, at), x.shape) for at, x in enumerate(parts)]


@rule("slice_grad")
def _slice_grad(site: TrainingSite) -> Results:
    like, dout, dropped = site.like, site.real(1), site.setting("decrease_axis")
    axes, starts = site.setting("axes"), site.setting("starts", 2)
    if len(axes) != 1 or len(starts) != 1 or axes[0] < 0 or dropped not in ([], axes):
        raise Unsupported("it is not along one axis")
    [axis], [start] = axes, starts
    if dropped:
        dout = with_axis(dout, axis, like.position)
    if dout.rank != like.rank or with_size(dout.shape, axis, like.shape[axis]) != like.shape:
        raise Unsupported("its gradient has an unusual shape")
    size, width = like.shape[axis], dout.shape[axis]
    start += size if start < 0 else 0
    is_part = min(size, width) > 0 and 0 <= start < size and not (size % width or start % width)
    if not is_part or not 1 < size // width <= MOST_PARTS:
        raise Unsupported("it is not one of a few equal parts")
    zero = uniform(0, (), like.position)
    parts = [dout if at == start else zero for at in range(0, size, width)]
    return Joined(like.dtype, like.shape, parts, like.position, axis - like.rank)
