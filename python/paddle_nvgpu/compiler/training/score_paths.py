"""Follows attention's scores through the elementwise steps between its products and its softmax."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field

from paddle_nvgpu.compiler.lowering.views import RESHAPING
from paddle_nvgpu.compiler.nodes import Constant, Formula, Node, View
from paddle_nvgpu.compiler.source import Shape
from paddle_nvgpu.compiler.training.nodes import float_formula, is_cast, number_in, uniform, view

MOST_STEPS = 10
# A score that is replaced by this or less gets no weight, unless all of its row are. It is
# -10,000 as bfloat16 rounds it.
HIDING = -9984

# A condition, and for which of its values a score passes.
Gate = tuple[Node, bool]


def _carriers(node: Node) -> list[Node]:
    """The inputs that may be the scores."""
    if isinstance(node, View) and node.change.kind in RESHAPING:
        [x] = node.inputs
        keeps_matrices = (
            x.shape[-2:] == node.shape[-2:] and min(x.shape + node.shape, default=0) > 0
        )
        return [x] if keeps_matrices else []
    if not isinstance(node, Formula):
        return []
    if is_cast(node) or node.name in ("divide", "subtract"):
        return node.inputs[:1]
    return node.inputs[-2:] if node.name in ("multiply", "add", "where") else []


def path_to(end: Node, is_start: Callable[[Node], bool], steps: int = MOST_STEPS) -> list[Node]:
    """From the start, or empty if there is none."""
    if is_start(end):
        return [end]
    for each in _carriers(end) if steps else ():
        if path := path_to(each, is_start, steps - 1):
            return [*path, end]
    return []


def _enlarges(before: Shape, after: Shape) -> bool:
    return len(before) != len(after) or any(a == 1 != b for a, b in zip(before, after, strict=True))


def _reshaped_with(mask: Node, step: View) -> Node:
    """`mask` broadcasts to what `step` reshapes."""
    before, position = step.inputs[0].shape, step.position
    own = tuple(itertools.dropwhile(lambda size: size == 1, mask.shape))
    if not own or before[-len(own) :] == step.shape[-len(own) :]:
        return mask if own == mask.shape else view(mask, "reshape", own, own, position)
    # It is spread only over the axes that change.
    pairs = zip(reversed(before), reversed(step.shape), strict=False)
    same = len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))
    rest = ((1,) * same + mask.shape)[-same:]
    spread = float_formula(
        "first", position, mask, uniform(1, before[:-same] + (1,) * same, position)
    )
    shape = step.shape[:-same] + rest
    return view(spread, "reshape", shape, shape, position)


@dataclass
class Effect:
    """A path ends in its start times `factor` plus `mask`, where all gates are open."""

    factor: float = 1
    mask: Node | None = None
    gates: set[Gate] = field(default_factory=set)
    # What each closed gate gives.
    fills: list[float] = field(default_factory=list)
    # The dtypes in which terms were added.
    sums: list[str] = field(default_factory=list)

    @property
    def is_linear(self) -> bool:
        return not self.sums and not any(self.fills)

    def is_like(self, other: Effect) -> bool:
        return self.gates == other.gates and math.isclose(self.factor, other.factor, rel_tol=1e-6)

    def _scale(self, step: Formula, other: Node) -> bool:
        if not isinstance(other, Constant) or not 0 < (number := number_in(other)) < math.inf:
            return False
        factor = number if step.name == "multiply" else 1 / number
        self.factor *= factor
        self.fills = [fill * factor for fill in self.fills]
        self.mask = self.mask and float_formula("multiply", step.position, self.mask, factor)
        return True

    def _choose(self, step: Formula, before: Node, other: Node) -> bool:
        if not isinstance(other, Constant):
            return False
        condition, passes_if, fill = step.inputs[0], step.inputs[1] is before, number_in(other)
        self.gates.add((condition, passes_if))
        self.fills.append(fill)
        choices = (self.mask or 0, fill) if passes_if else (fill, self.mask or 0)
        self.mask = float_formula("where", step.position, condition, *choices)
        return True

    def follow(self, before: Node, step: Node) -> bool:
        """False if the step is of no known kind."""
        if isinstance(step, View):
            self.mask = self.mask and _reshaped_with(self.mask, step)
            return True
        assert isinstance(step, Formula)
        if is_cast(step):
            return True
        first, second = step.inputs[-2:]
        if first is second or _enlarges(before.shape, step.shape):
            return False
        other = second if first is before else first
        if step.name == "where":
            return self._choose(step, before, other)
        if step.name in ("multiply", "divide"):
            return self._scale(step, other)
        self.sums.append(max(before.dtype, other.dtype, key=lambda dtype: dtype == "float32"))
        self.mask = float_formula(step.name, step.position, self.mask or 0, other)
        return True

    @property
    def only_hides(self) -> bool:
        """Whether adding the mask leaves the softmax of a row that has an open gate as it was."""
        is_alone = len(self.fills) == 1 and not self.sums
        return all(fill == -math.inf or (is_alone and fill <= HIDING) for fill in self.fills)


def effect_of(path: list[Node]) -> Effect | None:
    effect = Effect()
    is_known = bool(path) and all(itertools.starmap(effect.follow, itertools.pairwise(path)))
    return effect if is_known else None
