"""The ops that only show a tensor another way. A group reads through them, with no copy."""

from __future__ import annotations

import itertools
import math

from paddle_nvgpu.compiler import nodes
from paddle_nvgpu.compiler.lowering.site import Bound, Site, Unsupported, rule
from paddle_nvgpu.compiler.nodes import Change, Constant, Node, View
from paddle_nvgpu.compiler.source import Shape

RESHAPING = frozenset({"reshape", "flatten", "squeeze", "unsqueeze"})
END = 2**62


def _known_shape(x: Constant, change: Change, shape: Shape) -> Shape:
    if change.kind == "reshape":
        shape = tuple(
            x.shape[at] if size == 0 and at < x.rank else size
            for at, size in enumerate(change.numbers)
        )
        rest = x.size // max(math.prod(size for size in shape if size != -1), 1)
        shape = tuple(rest if size == -1 else size for size in shape)
    if min(shape, default=0) < 0 or math.prod(shape) != x.size:
        raise Unsupported("its shape is unknown")
    return shape


def viewed(site: Site, x: Node, change: Change, shape: Shape) -> Node:
    if not isinstance(x, Constant):
        return View(x.dtype, shape, [x], site.op.position, change)
    if change.kind not in RESHAPING:
        raise Unsupported("it works on sizes or constants")
    known = _known_shape(x, change, shape)
    return Constant(
        x.dtype,
        known,
        [],
        site.op.position,
        lambda: x.load().reshape(known),
        (x.key, "reshape", known),
    )


def transposed(site: Site, x: Node, order: list[int]) -> Node:
    if not isinstance(x, Constant):
        return nodes.transposed(x, order, site.op.position)
    shape = tuple(x.shape[axis] for axis in order)
    return Constant(
        x.dtype, shape, [], site.op.position, lambda: x.load().transpose(order), (x.key, *order)
    )


def _whole_numbers(site: Site, name: str, number: int | None = None) -> tuple[int, ...]:
    found = site.setting(name, number)
    return tuple(map(int, found if isinstance(found, list) else [found]))


@rule("reshape")
def _reshape(site: Site) -> Node:
    shape = _whole_numbers(site, "shape", 1)
    return viewed(site, site.tensor(0), Change("reshape", shape), site.like.shape)


@rule("flatten")
def _flatten(site: Site) -> Node:
    axes = site.setting("start_axis"), site.setting("stop_axis")
    return viewed(site, site.tensor(0), Change("flatten", axes), site.like.shape)


@rule("squeeze")
def _squeeze(site: Site) -> Node:
    axes = _whole_numbers(site, "axis", 1)
    return viewed(site, site.tensor(0), Change("squeeze", axes), site.like.shape)


@rule("unsqueeze")
def _unsqueeze(site: Site) -> Node:
    x = site.tensor(0)
    for axis in _whole_numbers(site, "axis", 1):
        at = axis % (x.rank + 1)
        x = viewed(site, x, Change("unsqueeze", (axis,)), (*x.shape[:at], 1, *x.shape[at:]))
    return x


@rule("transpose")
def _transpose(site: Site) -> Node:
    x, order = site.tensor(0), _whole_numbers(site, "perm")
    if len(order) != x.rank:
        raise Unsupported("its order does not fit its input")
    return transposed(site, x, [axis % x.rank for axis in order])


@rule("slice")
def _slice(site: Site) -> Node:
    x, axes = site.tensor(0), _whole_numbers(site, "axes")
    starts, ends = _whole_numbers(site, "starts", 1), _whole_numbers(site, "ends", 2)
    dropped = _whole_numbers(site, "decrease_axis")
    if not len(axes) == len(starts) == len(ends) or min(axes + dropped, default=0) < 0:
        raise Unsupported("its axes are unusual")
    if site.like.rank != x.rank - len(dropped) or not set(dropped) <= set(axes):
        raise Unsupported("its axes are unusual")
    # The later axes first, since some go.
    for axis, start, end in sorted(zip(axes, starts, ends, strict=True), reverse=True):
        if axis in dropped and (end == start + 1 or start == -1):
            change = Change("select", (axis, start))
        elif axis not in dropped and (start, end) != (-1, 0):  # which Paddle reads as the last
            change = Change("slice", (axis, start, end))
        else:
            raise Unsupported("its bounds are unusual")
        x = viewed(site, x, change, site.like.shape)
    return x


def _parts(site: Site, x: Node, changes: list[Change], sizes: list[int]) -> list[Node]:
    axis = changes[0].numbers[0] % x.rank
    shapes = [(*x.shape[:axis], size, *x.shape[axis + 1 :]) for size in sizes]
    return [viewed(site, x, *each) for each in zip(changes, shapes, strict=True)]


@rule("split_with_num")
def _split_evenly(site: Site) -> Bound:
    x, count, axis = site.tensor(0), site.setting("num"), int(site.scalar("axis", 1))
    changes = [Change("part", (axis, which, count)) for which in range(count)]
    return _parts(site, x, changes, [max(x.shape[axis] // count, -1)] * count)


@rule("split")
def _split(site: Site) -> Bound:
    x, axis = site.tensor(0), int(site.scalar("axis", 2))
    sizes = list(_whole_numbers(site, "sections", 1))
    if x.shape[axis] < 0:
        raise Unsupported("its sections cannot be checked")
    sizes = [x.shape[axis] - sum(sizes) - 1 if size == -1 else size for size in sizes]
    bounds = [0, *itertools.accumulate(sizes[:-1]), END]
    return _parts(
        site, x, [Change("slice", (axis, *each)) for each in itertools.pairwise(bounds)], sizes
    )


@rule("unbind")
def _unbind(site: Site) -> Bound:
    x = site.tensor(0)
    axis = site.setting("axis") % x.rank
    if x.shape[axis] <= 0:
        raise Unsupported("its number of parts is unknown")
    shape = x.shape[:axis] + x.shape[axis + 1 :]
    return [viewed(site, x, Change("select", (axis, at)), shape) for at in range(x.shape[axis])]


def _members(site: Site) -> list[Node]:
    if not isinstance(members := site.inputs[0], list):
        raise Unsupported("its list comes from an op that stays")
    return members


@rule("builtin.split")
def _unpack(site: Site) -> tuple[Node, ...]:
    return tuple(_members(site))


@rule("builtin.slice")
def _pick(site: Site) -> Node:
    return _members(site)[int(site.setting("index"))]
