"""Writes a kernel in the terms of register/fusion/tiled.h."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from paddle_nvgpu._backend import native
from paddle_nvgpu.compiler.describing import Operand, Step
from paddle_nvgpu.compiler.nodes import (
    HALVES,
    IDENTITY,
    Change,
    Constant,
    Formula,
    Node,
    Reduction,
    View,
    under_views,
)
from paddle_nvgpu.compiler.training.merging import Kernel
from paddle_nvgpu.compiler.training.nodes import Joined, Task, number_in


class Result(NamedTuple):
    steps: Sequence[int]
    axis: int
    dtype: str
    changes: Sequence[Change]


class Description:
    """`reshaped` has, for some results, the view of them that their tensor is."""

    def __init__(self, kernel: Kernel, reshaped: dict[Node, View]) -> None:
        self._kernel, self._reshaped = kernel, reshaped
        self.inputs: list[Node] = []
        self.outputs: list[Node] = [reshaped.get(each, each) for each in kernel.results]
        self._operands: list[Operand] = []
        self._steps: list[Step] = []
        self._step_of: dict[Node, int] = {}
        first = next(iter(kernel.members))
        if isinstance(first, Task):
            self.task = self._named(first.name, first.inputs, first.settings)
        elif kernel.domain is None:
            self.task = self._named("copies", [each.inputs[0] for each in kernel.results], ())
        else:
            self.task = self._tiled()

    def _add_operand(self, node: Node) -> int:
        tensor, views = under_views(node)
        if (stored := self._reshaped.get(tensor)) is not None:
            tensor, views = stored, views[views.index(stored) + 1 :]
        if tensor not in self.inputs:
            self.inputs.append(tensor)
        self._operands.append(Operand(self.inputs.index(tensor), [x.change for x in views]))
        return len(self._operands) - 1

    def _result(self, node: Node, steps: Sequence[int] = ()) -> Result:
        views = under_views(self._reshaped.get(node, node))[1]
        axis = node.axis if isinstance(node, Joined) else -1
        return Result(steps, axis, node.dtype, [each.change for each in views])

    def _named(self, name: str, operands: list[Node], settings: Sequence[float]) -> Any:
        for each in operands:
            self._add_operand(each)
        results = [self._result(each) for each in self._kernel.results]
        return native().Task.named(name, self._operands, results, settings)

    def _add_step(self, step: Step) -> int:
        self._steps.append(step)
        return len(self._steps) - 1

    def _argument(self, node: Node) -> int:
        if node not in self._step_of:
            if isinstance(node, Constant):
                step = Step("number", number=number_in(node), shape=node.shape)
            else:
                step = Step("operand", [self._add_operand(node)])
            self._step_of[node] = self._add_step(step)
        return self._step_of[node]

    def _tiled(self) -> Any:
        stored: dict[Node, list[int]] = {}
        read = {each for member in self._kernel.members for each in member.inputs}
        for node in self._kernel.members:
            arguments = [self._argument(each) for each in node.inputs]
            if isinstance(node, Joined):
                stored[node] = arguments
                continue
            if isinstance(node, Reduction):
                step = self._add_step(Step(node.kind, arguments, axes=node.axes))
            else:
                assert isinstance(node, Formula)
                formula = Step("formula", arguments, node.name)
                step = arguments[0] if node.name == IDENTITY else self._add_step(formula)
            stored[node] = [step]
            # Its readers here must see what those elsewhere will.
            if node.dtype in HALVES and node in self._kernel.results and node in read:
                step = self._add_step(Step("formula", [step], f"to_{node.dtype}"))
            self._step_of[node] = step
        results = [self._result(each, stored[each]) for each in self._kernel.results]
        return native().Task.tiled(self._operands, self._steps, results)
