"""Gathers nodes into groups, each of which has one result and becomes one kernel.

From the end of the graph backwards, a node joins the group that all of its readers are in, unless
that would compute it several times over or leave a product without its epilogue.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from paddle_nvgpu.compiler.nodes import (
    Anchored,
    Constant,
    Formula,
    Given,
    Graph,
    Node,
    Reduction,
    View,
    under_views,
)

# Longer kernels compile slowly, and save nothing more.
MOST_MEMBERS = 64


@dataclass(eq=False)
class Group:
    # The result first, and each node before its inputs.
    members: list[Node]
    # The reduction that stands for all of the group's, which must be alike.
    reduction: Reduction | None = None
    anchor: Anchored | None = None
    dtype: str = ""
    prefers_channels_last: bool = False
    # What the members' formulas and reductions read from outside.
    outside: set[Node] = field(default_factory=set)

    @property
    def result(self) -> Node:
        return self.members[0]

    def tensors(self) -> list[Node]:
        """The results of other groups and of Paddle's ops that it reads."""
        members = set(self.members)
        read = (each for member in self.members for each in member.inputs if each not in members)
        bases = dict.fromkeys(under_views(each)[0] for each in read)
        return [each for each in bases if not isinstance(each, Constant)]


def _extent(node: Node) -> tuple[bool, ...]:
    """Along which axes it has more than one element. Other sizes may be unknown or wrong."""
    return tuple(size != 1 for size in node.shape)


class _Grouper:
    def __init__(self, graph: Graph, limits: tuple[int, int]) -> None:
        self.nodes, self.limits = graph.nodes(), limits
        self.rooted = set(graph.roots.values())
        self.readers: defaultdict[Node, list[Node]] = defaultdict(list)
        for node in self.nodes:
            for each in node.inputs:
                self.readers[each].append(node)
        self.group_of: dict[Node, Group] = {}
        # The product that a formula could be an epilogue of.
        self.product_of: dict[Node, Anchored] = {}
        # The reduction that a formula goes on from, with one value for each row.
        self.reduction_of: dict[Node, Reduction] = {}
        self.from_parameters: set[Node] = set()
        for node in self.nodes:
            self._trace(node)

    def _stays_inside(self, node: Node) -> bool:
        is_read_by_steps = all(isinstance(each, Formula | Reduction) for each in self.readers[node])
        return node not in self.rooted and is_read_by_steps

    def _trace(self, node: Node) -> None:
        is_parameter = isinstance(node, Constant) or (isinstance(node, Given) and node.is_parameter)
        if is_parameter or (
            isinstance(node, Formula | View) and self.from_parameters.issuperset(node.inputs)
        ):
            self.from_parameters.add(node)
        if isinstance(node, Anchored) and node.anchor.kind != "attention":
            self.product_of[node] = node
        elif isinstance(node, Reduction) and not node.drops_axes:
            self.reduction_of[node] = node
        elif isinstance(node, Formula):
            alike = [
                each
                for each in node.inputs
                if _extent(each) == _extent(node) and self._stays_inside(each)
            ]
            if products := [self.product_of[each] for each in alike if each in self.product_of]:
                self.product_of[node] = max(products, key=lambda product: product.position)
            if rows := [self.reduction_of[each] for each in alike if each in self.reduction_of]:
                self.reduction_of[node] = rows[0]

    def _has_room(self, group: Group, node: Node) -> bool:
        outside = (group.outside - {node}) | set(() if isinstance(node, Anchored) else node.inputs)
        rank = group.result.rank
        numbers = sum(
            isinstance(each, Constant) and each.size == 1 and each.rank <= min(rank, 1)
            for each in outside
        )
        fits = len(outside) - numbers <= self.limits[0] and numbers <= self.limits[1]
        return fits and len(group.members) < MOST_MEMBERS

    def _suits_rows(self, group: Group, reduction: Reduction) -> bool:
        whole = _extent(reduction.inputs[0])
        if group.reduction:
            known = group.reduction
            return (known.axes, _extent(known.inputs[0])) == (reduction.axes, whole)
        return not group.anchor and _extent(group.result) in (whole, _extent(reduction))

    def _suits(self, group: Group, node: Node) -> bool:
        if node in self.from_parameters:
            return True
        if node in self.reduction_of and self._suits_rows(group, self.reduction_of[node]):
            return True
        whole = group.reduction.inputs[0] if group.reduction else group.result
        if isinstance(node, Reduction) or _extent(node) != _extent(whole):
            return False
        if isinstance(node, Anchored):
            return node in self.product_of and not (group.anchor or group.reduction)
        own, claimed = self.product_of.get(node), self.product_of.get(group.result)
        return bool(group.reduction) or own is None or claimed in (None, own)

    def _group_to_join(self, node: Node) -> Group | None:
        if not self._stays_inside(node):
            return None
        [group, *others] = {self.group_of[reader] for reader in self.readers[node]}
        return (
            group
            if not others and self._suits(group, node) and self._has_room(group, node)
            else None
        )

    def groups(self) -> list[Group]:
        for node in reversed(self.nodes):
            is_copy = isinstance(node, View) and node in self.rooted
            if not (is_copy or isinstance(node, Formula | Reduction | Anchored)):
                continue
            joined = None if is_copy else self._group_to_join(node)
            group = self.group_of[node] = joined or Group([], dtype=node.dtype)
            group.members.append(node)
            group.outside.discard(node)
            if isinstance(node, Anchored):
                group.anchor = node
                continue
            group.outside.update(node.inputs)
            if isinstance(node, Reduction):
                group.reduction = node
            elif joined and node in self.reduction_of and _extent(node) != _extent(group.result):
                group.reduction = self.reduction_of[node]
        by_result = {group.result: group for group in self.group_of.values()}
        return [by_result[node] for node in self.nodes if node in by_result]


def gather(graph: Graph, limits: tuple[int, int]) -> list[Group]:
    """Each group comes after those that it reads. `limits` are on its operands and its numbers."""
    return _Grouper(graph, limits).groups()
