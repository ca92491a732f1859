"""What a training rule is given, and the steps that many gradients share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from paddle_nvgpu.compiler.lowering.site import Bound, Site, Unsupported
from paddle_nvgpu.compiler.nodes import Constant, Formula, Node
from paddle_nvgpu.compiler.source import ABSENT, Shape
from paddle_nvgpu.compiler.training.nodes import (
    float_formula,
    float_reduction,
    number_in,
    uniform,
    view,
)
from paddle_nvgpu.compiler.training.sizes import Names


@dataclass
class TrainingSite(Site):
    names: Names
    backward_start: int

    def formula(self, name: str, *inputs: Node | float) -> Formula:
        """In float32. Only an op's results take the op's dtype."""
        return float_formula(name, self.op.position, *inputs)

    def view(self, x: Node, kind: str, numbers: Iterable[int], shape: Iterable[int]) -> Node:
        return view(x, kind, tuple(numbers), tuple(shape), self.op.position)

    def reduced(self, kind: str, x: Node, axes: Iterable[int]) -> Node:
        if not (spanned := [axis for axis in axes if x.shape[axis] != 1]):
            return x
        return float_reduction(kind, self.op.position, x, spanned)

    def without_axes(self, x: Node, axes: Iterable[int]) -> Node:
        """They have size 1."""
        if not (gone := sorted({axis % x.rank for axis in axes})):
            return x
        return self.view(x, "squeeze", gone, (n for at, n in enumerate(x.shape) if at not in gone))

    def spread(self, x: Node, shape: Shape) -> Node:
        """Broadcasts `x`, which has every size of `shape` that it does not have as 1."""
        own = (1,) * (len(shape) - x.rank) + x.shape
        added = tuple(size if had == 1 else 1 for had, size in zip(own, shape, strict=True))
        if min(added, default=1) < 0:
            raise Unsupported("it broadcasts to a size that is unknown")
        is_whole = x.rank == len(shape) and set(added) <= {1}
        return x if is_whole else self.formula("first", x, uniform(1, added, self.op.position))

    def term(self, number: int) -> Node | None:
        """An incoming gradient, or None if it is absent or zero."""
        found = self.optional(number) and self.real(number)
        return None if isinstance(found, Constant) and number_in(found) == 0 else found

    def total(self, *terms: Node | None) -> Node | None:
        present = [term for term in terms if term]
        while len(present) > 1:
            present[:2] = [self.formula("add", *present[:2])]
        return present[0] if present else None

    def named_shape(self, number: int) -> Shape:
        return self.names.shapes[self.op.inputs[number]]

    def summed_to(self, gradient: Node, number: int, others: Sequence[int]) -> Node:
        """The gradient of input `number`, which was broadcast with the inputs `others`."""
        own, shapes = self.named_shape(number), [self.named_shape(each) for each in others]
        for axis in range(-len(own), 0):
            sizes = {shape[axis] for shape in shapes if len(shape) >= -axis}
            if own[axis] < 0 and not sizes <= {1, own[axis]}:
                raise Unsupported("it may broadcast along a size that is unknown")
        added = range(gradient.rank - len(own))
        ones = [len(added) + axis for axis, size in enumerate(own) if size == 1]
        return self.without_axes(self.reduced("sum", gradient, [*added, *ones]), added)

    def used_results(self) -> list[bool]:
        return [value != ABSENT and bool(self.source.users[value]) for value in self.op.outputs]

    def wanted(self, *makers: Callable[[], Node | None]) -> tuple[Node | None, ...]:
        """Makes only the results that are used. A maker's None stands for zeros."""
        results = zip(self.op.outputs, self.used_results(), makers, strict=True)
        return tuple(
            make() or self.zeros(self.source.types[value].shape) if is_used else None
            for value, is_used, make in results
        )

    def zeros(self, shape: Shape) -> Constant:
        if min(shape, default=1) < 0:
            raise Unsupported("it fills a size that is unknown")
        return uniform(0, shape, self.op.position)

    def members(self, number: int) -> list[Node]:
        if not isinstance(members := self.inputs[number], list):
            raise Unsupported("it reads the result of an op that stays")
        return members


Results = Bound | tuple[Bound | None, ...]
Rule = Callable[[TrainingSite], Results]
RULES: dict[str, Rule] = {}


def rule(*names: str) -> Callable[[Rule], Rule]:
    def declare(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return declare
