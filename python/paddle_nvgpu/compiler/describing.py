"""Writes a group in the terms of headers/fusion/fused_kernel.h."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from paddle_nvgpu.compiler.grouping import Group
from paddle_nvgpu.compiler.nodes import (
    IDENTITY,
    Anchor,
    Anchored,
    Change,
    Constant,
    Formula,
    Node,
    Reduction,
    View,
    under_views,
)
from paddle_nvgpu.compiler.source import Array

# The order of axes in which each kernel reads its weights.
WEIGHT_ORDERS = {"conv": (0, 2, 3, 1), "transposed_conv": (2, 3, 1, 0), "matmul": (1, 0)}
DEPTHWISE_ORDER = (2, 3, 0, 1)


class Operand(NamedTuple):
    tensor: int
    changes: Sequence[Change]


class Step(NamedTuple):
    kind: str
    arguments: Sequence[int] = ()
    formula: str = ""
    number: float = 0
    axes: Sequence[int] = ()
    shape: Sequence[int] = ()


class Stored(NamedTuple):
    """A constant, which goes to the device with its axes in `order`."""

    load: Callable[[], Array]
    order: Sequence[int]
    dtype: str
    key: Hashable


class Description:
    def __init__(self, group: Group) -> None:
        result = group.result
        self.inputs = group.tensors()
        self.dtype, self.prefers_channels_last = group.dtype, group.prefers_channels_last
        self.drops_axes = isinstance(result, Reduction) and result.drops_axes
        self.anchor: Anchor | None = group.anchor.anchor if group.anchor else None
        self.operands: list[Operand] = []
        self.constants: list[Stored] = []
        self.steps: list[Step] = []
        self._members = group.members
        self._step_of: dict[Node, int] = {}
        if group.anchor:
            self._add_anchor(group.anchor)
        for member in reversed(group.members):
            if member is not group.anchor:
                self._step_of[member] = self._add_member(member, is_result=member is result)

    def _add_step(self, step: Step) -> int:
        self.steps.append(step)
        return len(self.steps) - 1

    def _add_operand(self, node: Node, order: Sequence[int] = (), dtype: str = "float32") -> int:
        base, views = under_views(node)
        changes = [view.change for view in views]
        if isinstance(base, Constant):
            if order:
                back = tuple(order.index(axis) for axis in range(base.rank))
                changes.insert(0, Change("transpose", back))
            tensor = len(self.inputs) + len(self.constants)
            self.constants.append(
                Stored(base.load, tuple(order or range(base.rank)), dtype, base.key)
            )
        else:
            tensor = self.inputs.index(base)
        self.operands.append(Operand(tensor, changes))
        return len(self.operands) - 1

    def _add_anchor(self, node: Anchored) -> None:
        anchor, [x, weight, *others] = node.anchor, node.inputs
        self._add_operand(x)
        if anchor.kind == "conv" and anchor.groups > 1 and weight.shape[:2] == (anchor.groups, 1):
            self._add_operand(weight, DEPTHWISE_ORDER)
        else:
            self._add_operand(weight, WEIGHT_ORDERS.get(anchor.kind, ()), anchor.dtype)
        for each in others:
            self._add_operand(each)
        self._step_of[node] = self._add_step(Step("anchor"))

    def _argument(self, node: Node) -> int:
        if node not in self._step_of:
            if isinstance(node, Constant) and self._is_number(node):
                step = Step("number", number=node.number)
            else:
                step = Step("operand", [self._add_operand(node)])
            self._step_of[node] = self._add_step(step)
        return self._step_of[node]

    def _is_number(self, node: Constant) -> bool:
        """It has one element, and adds no axis to anything that reads it."""
        ranks = (
            max((each.rank for each in member.inputs if not isinstance(each, Constant)), default=0)
            for member in self._members
            if node in member.inputs
        )
        return node.size == 1 and node.rank <= min(ranks)

    def _add_member(self, node: Node, is_result: bool) -> int:
        if isinstance(node, View):
            return self._add_step(Step("operand", [self._add_operand(node)]))
        arguments = [self._argument(each) for each in node.inputs]
        if isinstance(node, Reduction):
            return self._add_step(Step(node.kind, arguments, axes=node.axes))
        assert isinstance(node, Formula)
        # Storing the result rounds it anyway.
        if node.name == IDENTITY or (is_result and node.name == f"to_{self.dtype}"):
            return arguments[0]
        return self._add_step(Step("formula", arguments, node.name))
