"""Gives each node a kernel, and merges kernels that work on tensors of one shape.

Paddle's own ops keep their order. A kernel has a time among them, and two kernels merge only if
some time lies after all that they read and before all that reads them.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from paddle_nvgpu.compiler.nodes import (
    Constant,
    Formula,
    Given,
    Graph,
    Node,
    Reduction,
    View,
    under_views,
)
from paddle_nvgpu.compiler.source import Shape
from paddle_nvgpu.compiler.training.nodes import Joined, LaterResult, Task, elements_of

# Longer kernels compile slowly, and save nothing more.
MOST_MEMBERS = 96
# The kernel before the op at position p has a time from p to p + 1/2, and the op p + OP_TIME.
OP_TIME = 0.75


class Limits(NamedTuple):
    """As TileLimits in headers/fusion/tiled_kernel.h."""

    operands: int
    numbers: int
    results: int
    totals: int
    row_length: int


@dataclass(eq=False)
class Kernel:
    # A dict, for its order. They may include copies of other kernels' formulas.
    members: dict[Node, None]
    time: float
    is_backward: bool
    # What its steps broadcast to, or None for a task.
    domain: Shape | None
    total_axes: tuple[int, ...] | None = None
    results: list[Node] = field(default_factory=list)


def read_by(members: Iterable[Node]) -> dict[Node, None]:
    own = dict.fromkeys(members)
    return {each: None for member in own for each in member.inputs if each not in own}


def fits(members: dict[Node, None], limits: Limits) -> bool:
    read = read_by(members)
    numbers = sum(isinstance(each, Constant) for each in read)
    has_room = len(read) - numbers <= limits.operands and numbers <= limits.numbers
    return has_room and len(members) <= MOST_MEMBERS


class Schedule:
    def __init__(self, graph: Graph, backward_start: int, limits: Limits) -> None:
        self.limits = limits
        ordered = graph.nodes()
        self.order = {node: at for at, node in enumerate(ordered)}
        # By what they read under any views.
        self._readers: defaultdict[Node, list[Node]] = defaultdict(list)
        self._deadline: dict[Node, float] = {}
        # Those that something reads from memory, whichever kernels they are in.
        self.always_stored: set[Node] = set()
        # Those with one value for each row, and the shape of the rows that they come from.
        self.rows_of: dict[Node, Shape] = {}
        self.kernel_of: dict[Node, Kernel] = {}
        for (position, _), root in graph.roots.items():
            base = under_views(root)[0]
            self.always_stored.add(base)
            self._deadline[base] = min(self._deadline.get(base, math.inf), position + OP_TIME)
        for node in ordered:
            self._add(node, node.position >= backward_start)

    def _is_total(self, node: Node) -> bool:
        return isinstance(node, Reduction) and node not in self.rows_of

    def _domain(self, node: Node, is_backward: bool) -> Shape:
        if isinstance(node, Joined):
            return node.part_shape
        if isinstance(node, Reduction):
            whole = node.inputs[0].shape
            if node.axes == (-1,) and 0 < whole[-1] <= self.limits.row_length:
                self.rows_of[node] = whole
            return whole
        for each in node.inputs:
            is_alike = each in self.rows_of and each.shape == node.shape
            if is_alike and self.kernel_of[each].is_backward == is_backward:
                return self.rows_of.setdefault(node, self.rows_of[each])
        return node.shape

    def _add(self, node: Node, is_backward: bool) -> None:
        if isinstance(node, Given | Constant | View):
            return
        if isinstance(node, LaterResult):
            self.kernel_of[node] = self.kernel_of[node.inputs[0]]
            self.kernel_of[node].members[node] = None
            return
        for each in node.inputs:
            base = under_views(each)[0]
            self._readers[base].append(node)
            if (
                base is not each
                or isinstance(node, Task)
                or isinstance(base, Joined)
                or self._is_total(base)
            ):
                self.always_stored.add(base)
        time = node.position + self.order[node] / len(self.order) / 2
        domain = None if isinstance(node, Task) else self._domain(node, is_backward)
        axes = node.axes if isinstance(node, Reduction) and self._is_total(node) else None
        self.kernel_of[node] = Kernel({node: None}, time, is_backward, domain, axes)

    def _ready_at(self, node: Node) -> float:
        base = under_views(node)[0]
        if isinstance(base, Constant):
            return -1
        return base.position + OP_TIME if isinstance(base, Given) else self.kernel_of[base].time

    def _needs_own_results(self, members: dict[Node, None]) -> bool:
        """A total, a joined tensor and a view are complete only once the kernel has ended."""
        for each in (each for member in members for each in member.inputs):
            base = under_views(each)[0]
            if base in members and (
                base is not each or isinstance(base, Joined) or self._is_total(base)
            ):
                return True
        return False

    def _try_merge(self, first: Kernel, second: Kernel) -> bool:
        if first is second or first.domain is None:
            return False
        if (first.domain, first.is_backward) != (second.domain, second.is_backward):
            return False
        if len({first.total_axes, second.total_axes} - {None}) > 1:
            return False
        members = first.members | second.members
        if not fits(members, self.limits) or self._needs_own_results(members):
            return False
        latest, results = math.inf, 0
        for member in members:
            times = [self.kernel_of[x].time for x in self._readers[member] if x not in members]
            latest = min(latest, self._deadline.get(member, math.inf), *times)
            if times or member in self.always_stored:
                results += len(member.inputs) if isinstance(member, Joined) else 1
        if results > self.limits.results or sum(map(self._is_total, members)) > self.limits.totals:
            return False
        earliest = max(map(self._ready_at, read_by(members)))
        early, late = sorted([first.time, second.time])
        times = [
            time for time in (late, early, (earliest + latest) / 2) if earliest < time < latest
        ]
        if not times or not early <= times[0] <= late:
            return False
        first.members, first.time = members, times[0]
        first.total_axes = first.total_axes or second.total_axes
        self.kernel_of.update(dict.fromkeys(second.members, first))
        return True

    def _merge_with_inputs(self, nodes: list[Node]) -> None:
        for node in nodes:
            inputs = [each for each in node.inputs if each in self.kernel_of]
            for each in sorted(inputs, key=self._ready_at, reverse=True):
                self._try_merge(self.kernel_of[each], self.kernel_of[node])

    def _merge_readers(self) -> None:
        """Kernels that read the same large tensor then read it once."""
        for tensor, readers in list(self._readers.items()):
            earlier: list[Kernel] = []
            for reader in [] if isinstance(tensor, Constant) else readers:
                kernel = self.kernel_of[reader]
                if kernel.domain is None or elements_of(tensor.shape) < elements_of(kernel.domain):
                    continue
                alive = [x for x in earlier if self.kernel_of[next(iter(x.members))] is x]
                if kernel not in alive and not any(self._try_merge(x, kernel) for x in alive):
                    earlier.append(kernel)

    def merged(self) -> list[Kernel]:
        """In the order in which they run."""
        nodes = sorted(self.kernel_of, key=lambda node: self.kernel_of[node].time)
        self._merge_with_inputs(nodes)
        self._merge_readers()
        self._merge_with_inputs(nodes)
        return sorted(dict.fromkeys(self.kernel_of.values()), key=lambda kernel: kernel.time)

    def may_be_repeated(self, node: Node) -> bool:
        return isinstance(node, Formula) and node not in self.rows_of
