"""What a rule is given: one op, with the nodes of its inputs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from paddle_nvgpu.compiler import nodes
from paddle_nvgpu.compiler.nodes import FLOATS, Constant, Formula, Node
from paddle_nvgpu.compiler.source import Op, Source

# A value is a tensor or a list of them.
Bound = Node | list[Node]


class Unsupported(Exception):
    """The op stays as it is. The message completes "... because"."""


@dataclass
class Site:
    source: Source
    op: Op
    inputs: list[Bound | None]

    @property
    def like(self) -> Node:
        """Has the result's type and position."""
        return Node(*self.source.types[self.op.outputs[0]], [], self.op.position)

    def optional(self, number: int) -> Node | None:
        found = self.inputs[number] if number < len(self.inputs) else None
        if isinstance(found, list) or (found and not found.dtype):
            raise Unsupported("an input is not a dense tensor")
        return found

    def tensor(self, number: int) -> Node:
        if (found := self.optional(number)) is None:
            raise Unsupported("an input is missing")
        return found

    def real(self, number: int) -> Node:
        if (found := self.tensor(number)).dtype not in FLOATS:
            raise Unsupported(f"it works on {found.dtype}")
        return found

    def setting(self, name: str, number: int | None = None) -> Any:
        """An attribute. Some arrive as input `number`, which must then be a constant."""
        if (found := self.op.attributes.get(name)) is not None:
            return found
        given = self.inputs[number] if number is not None and number < len(self.inputs) else None
        if not isinstance(given, Constant):
            raise Unsupported(f"its {name} is known only at run time")
        return given.load().ravel().tolist()

    def scalar(self, name: str, number: int | None = None) -> float:
        found = self.setting(name, number)
        if np.size(found) != 1 or isinstance(found, str):
            raise Unsupported(f"its {name} is not one number")
        return float(np.ravel(found)[0])

    def number(self, value: float) -> Constant:
        return nodes.constant(self.like, (), lambda: np.array(value))

    def formula(self, name: str, *inputs: Node | float) -> Formula:
        given = [each if isinstance(each, Node) else self.number(each) for each in inputs]
        return nodes.formula(name, self.like, *given)


Rule = Callable[[Site], Bound | tuple[Node, ...]]
RULES: dict[str, Rule] = {}


def rule(*names: str) -> Callable[[Rule], Rule]:
    def declare(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return declare
