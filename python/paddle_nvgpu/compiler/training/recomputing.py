"""Chooses which values go through memory, and which a kernel works out again from others.

This is also how the forward pass comes to save less: between the passes as within them, a value is
recomputed if that moves no more bytes than storing and reading it would.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from paddle_nvgpu.compiler.nodes import Node, under_views
from paddle_nvgpu.compiler.training.merging import Kernel, Schedule, fits, read_by
from paddle_nvgpu.compiler.training.nodes import Joined, LaterResult, bytes_of, elements_of

# A choice changes what its neighbours cost.
SWEEPS = 2


class _Chooser:
    def __init__(
        self, schedule: Schedule, kernels: list[Kernel], may_save: Callable[[Node], bool]
    ) -> None:
        self.schedule, self.may_save = schedule, may_save
        # The kernels that read each node from memory.
        self.readers: defaultdict[Node, dict[Kernel, None]] = defaultdict(dict)
        for kernel in kernels:
            self._note_reads(kernel)

    def _note_reads(self, kernel: Kernel) -> None:
        for each in read_by(kernel.members):
            self.readers[each][kernel] = None

    def _is_stored(self, node: Node) -> bool:
        return node in self.schedule.always_stored or bool(self.readers[node])

    def _steps_for(self, node: Node) -> dict[Node, None]:
        """Back to what is in memory anyway, or takes little of it."""
        steps: dict[Node, None] = {}
        waiting = [node]
        while waiting:
            steps[step := waiting.pop()] = None
            waiting += [
                each
                for each in step.inputs
                if self.schedule.may_be_repeated(each)
                and not self._is_stored(each)
                and each not in steps
            ]
        return steps

    def _has_room_to_store(self, nodes: list[Node]) -> bool:
        for kernel in {self.schedule.kernel_of[each] for each in nodes}:
            stored = [
                each
                for each in kernel.members
                if self.schedule.kernel_of[each] is kernel
                and (each in nodes or self._is_stored(each))
            ]
            count = sum(len(each.inputs) if isinstance(each, Joined) else 1 for each in stored)
            if count > self.schedule.limits.results:
                return False
        return True

    def _added_bytes(self, node: Node, steps: dict[Node, None], kernel: Kernel) -> int | None:
        """What `kernel` would read in place of `node`. None if it cannot do those steps."""
        members = kernel.members | steps
        if kernel.domain is None or not fits(members, self.schedule.limits):
            return None
        had = read_by(kernel.members)
        added = [each for each in read_by(members) if each not in had]
        if kernel.is_backward and not all(self.may_save(under_views(x)[0]) for x in added):
            return None
        unstored = [x for x in added if x in self.schedule.kernel_of and not self._is_stored(x)]
        if not self._has_room_to_store(unstored):
            return None
        # What broadcasts comes from the cache, and repeating its steps saves a launch.
        whole = elements_of(kernel.domain)
        return sum(bytes_of(each) for each in added if elements_of(each.shape) >= whole)

    def consider(self, node: Node) -> None:
        steps, own = self._steps_for(node), bytes_of(node)
        costs = {kernel: self._added_bytes(node, steps, kernel) for kernel in self.readers[node]}
        known = [cost for cost in costs.values() if cost is not None]
        can_vanish = len(known) == len(costs) and node not in self.schedule.always_stored
        vanishes = can_vanish and sum(known) <= own * (len(costs) + 1)
        for kernel, cost in costs.items():
            is_cheaper = cost is not None and (vanishes or cost < own)
            if is_cheaper and self._added_bytes(node, steps, kernel) is not None:
                kernel.members |= steps
                for step in steps:
                    self.readers[step].pop(kernel, None)
                self._note_reads(kernel)


def _prune(schedule: Schedule, kernels: list[Kernel]) -> list[Kernel]:
    """Fills in the results, and drops what they do not need."""
    needed, order = set(schedule.always_stored), schedule.order
    for kernel in reversed(kernels):
        own = [each for each in kernel.members if schedule.kernel_of[each] is kernel]
        kernel.results = sorted(
            (each for each in own if each in needed or kernel.domain is None),
            key=lambda each: (each.number if isinstance(each, LaterResult) else 0, order[each]),
        )
        live: dict[Node, None] = {}
        waiting = list(kernel.results)
        while waiting:
            live[member := waiting.pop()] = None
            waiting += [
                each for each in member.inputs if each in kernel.members and each not in live
            ]
        kernel.members = dict.fromkeys(sorted(live, key=order.__getitem__))
        needed.update(read_by(live))
    return [kernel for kernel in kernels if kernel.results]


def choose_what_to_store(
    schedule: Schedule, kernels: list[Kernel], may_save: Callable[[Node], bool]
) -> list[Kernel]:
    chooser = _Chooser(schedule, kernels, may_save)
    for _ in range(SWEEPS):
        for node in filter(schedule.may_be_repeated, schedule.order):
            if chooser.readers[node]:
                chooser.consider(node)
    return _prune(schedule, kernels)
