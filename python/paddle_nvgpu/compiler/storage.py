"""Chooses how each group's result is stored: its order in memory, and its precision."""

from __future__ import annotations

import dataclasses
from collections import defaultdict

import numpy as np

from paddle_nvgpu.compiler.grouping import Group
from paddle_nvgpu.compiler.lowering import Lowered
from paddle_nvgpu.compiler.nodes import Anchored, Constant, Given, Node, under_views
from paddle_nvgpu.compiler.source import SHAPE_READERS, Op, Source

# Paddle's ops that work on their first input as it lies, and give a result that lies likewise.
KEEP_ORDER = frozenset({"pool2d", "nearest_interp", "bilinear_interp", "bicubic_interp", "concat"})
# Those whose result has the dtype of their first input, and loses nothing more in a half type.
KEEP_DTYPE = KEEP_ORDER | {"reshape", "flatten", "squeeze", "unsqueeze", "transpose", "slice"}


@dataclasses.dataclass(eq=False)
class Family:
    """Tensors that pass through ops of Paddle's, and so must be stored alike."""

    members: list[Node]
    # Whether another op of Paddle's makes one of them, or reads one.
    is_made_by_paddle: bool = False
    is_read_by_paddle: bool = False


def _families(source: Source, lowered: Lowered, passing: frozenset[str]) -> dict[Node, Family]:
    def passes(op: Op) -> bool:
        is_list = op.name == "builtin.combine"
        return (
            all(user.name == "concat" for user in source.users[op.outputs[0]])
            if is_list
            else op.name in passing
        )

    families: dict[Node, Family] = {}

    def family(node: Node) -> Family:
        if node not in families:
            is_foreign = isinstance(node, Constant) or (
                isinstance(node, Given) and not passes(source.ops[node.position])
            )
            families[node] = Family([node], is_made_by_paddle=is_foreign)
        return families[node]

    for (position, number), node in lowered.graph.roots.items():
        op = source.ops[position]
        if not passes(op) or (number > 0 and op.name != "builtin.combine"):
            family(node).is_read_by_paddle |= op.name not in SHAPE_READERS
            continue
        result = lowered.bound[op.outputs[0]]
        assert isinstance(result, Node)
        if (kept := family(node)) is not (joined := family(result)):
            kept.members += joined.members
            kept.is_made_by_paddle |= joined.is_made_by_paddle
            kept.is_read_by_paddle |= joined.is_read_by_paddle
            families.update(dict.fromkeys(joined.members, kept))
    for node in lowered.graph.nodes():
        family(node)
    return families


def _convolves_channels_second(group: Group) -> bool:
    anchor = group.anchor and group.anchor.anchor
    return bool(anchor and anchor.kind.endswith("conv") and not anchor.channels_last)


def choose_orders(source: Source, lowered: Lowered, groups: list[Group]) -> None:
    """An image is stored channels-last between convolutions, unless an op would have to undo it."""
    families = _families(source, lowered, KEEP_ORDER)
    read_as_it_is = {
        node
        for (position, _), node in lowered.graph.roots.items()
        if source.ops[position].name not in KEEP_ORDER | SHAPE_READERS | {"builtin.combine"}
    }
    neighbours: defaultdict[Family, list[Family]] = defaultdict(list)
    waiting = []
    for group in groups:
        own = families[group.result]
        # Only what is read with its axes where they are.
        images = [families[each] for each in group.outside if each.rank == 4 == group.result.rank]
        for other in images:
            neighbours[own].append(other)
            neighbours[other].append(own)
        if group.anchor and _convolves_channels_second(group):
            waiting += [own, families[group.anchor.inputs[0]]]
    wanted: set[Family] = set()
    while waiting:
        if (found := waiting.pop()) not in wanted:
            wanted.add(found)
            waiting += neighbours[found]
    for group in groups:
        is_wanted = families[group.result] in wanted and group.result not in read_as_it_is
        group.prefers_channels_last = is_wanted and (
            not group.anchor or _convolves_channels_second(group)
        )


def _fits(weight: Node, dtype: str) -> bool:
    if not isinstance(weight, Constant) or dtype != "float16":
        return True
    values = weight.load()
    return bool(max(values.max(initial=0), -values.min(initial=0)) <= np.finfo(np.float16).max)


def _may_narrow(source: Source, product: Anchored, dtype: str, excluded: frozenset[str]) -> bool:
    names = {"conv": {"conv2d", "depthwise_conv2d"}, "transposed_conv": {"conv2d_transpose"}}
    is_excluded = not excluded.isdisjoint(names.get(product.anchor.kind, {"matmul", "matmul_v2"}))
    return product.dtype == "float32" and not is_excluded and _fits(product.inputs[1], dtype)


def choose_precisions(
    source: Source, lowered: Lowered, groups: list[Group], dtype: str, excluded: frozenset[str]
) -> list[int]:
    """Products take their factors in `dtype`, and whatever only makes such factors stores them so.

    Everything else, sums and epilogues included, stays in float32. Returns Paddle's values that
    now have `dtype`.
    """
    families = _families(source, lowered, KEEP_DTYPE)
    wanted: set[Family] = set()
    refused: set[Family] = set()
    for product in (group.anchor for group in groups if group.anchor):
        factors = product.inputs[: 3 if product.anchor.kind == "attention" else 1]
        is_narrowed = _may_narrow(source, product, dtype, excluded)
        (wanted if is_narrowed else refused).update(families[under_views(x)[0]] for x in factors)
        if is_narrowed:
            product.anchor = dataclasses.replace(product.anchor, dtype=dtype)
    narrowed = {
        node
        for family in wanted - refused
        if not (family.is_made_by_paddle or family.is_read_by_paddle)
        for node in family.members
        if node.dtype == "float32"
    }
    for group in groups:
        if group.result in narrowed:
            group.dtype = dtype
    return [node.value for node in narrowed if isinstance(node, Given)]
