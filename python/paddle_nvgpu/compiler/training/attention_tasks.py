"""Makes the nodes of the tasks in register/fusion/tiled/attention.cc."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from paddle_nvgpu.compiler.nodes import IDENTITY, Formula, Node, View, transposed
from paddle_nvgpu.compiler.source import Shape
from paddle_nvgpu.compiler.training.nodes import Joined, LaterResult, Task, is_task, view


@dataclass
class Attention:
    # [batch, position, head, width]
    q: Node
    k: Node
    v: Node
    mask: Node | None
    scale: float
    rate: float = 0
    is_causal: bool = False
    avoids_cudnn: bool = False
    broadcasts: bool = False

    @property
    def _settings(self) -> tuple[float, ...]:
        return self.scale, self.rate, self.is_causal, self.avoids_cudnn, self.broadcasts

    @property
    def _masks(self) -> list[Node]:
        return [self.mask] if self.mask else []

    @property
    def _scores_shape(self) -> Shape:
        batch, queries, heads, _ = self.q.shape
        return batch, heads, queries, self.k.shape[1]

    def forward(self, position: int) -> list[Node]:
        """The result, and then what else `backward` needs."""
        inputs, shape = [self.q, self.k, self.v, *self._masks], self.q.shape[:3] + self.v.shape[3:]
        out = Task(self.q.dtype, shape, inputs, position, "attention", self._settings)
        stats = LaterResult("float32", self._scores_shape[:3], [out], position, 1)
        kept = LaterResult("uint8", self._scores_shape, [out], position, 2)
        return [out, stats, kept] if self.rate else [out, stats]

    def backward(
        self, saved: list[Node], dout: Node, wanted: list[bool], position: int
    ) -> list[Node | None]:
        """The gradients of q, k, v and the scores, of which at least one is `wanted`."""
        out, stats, *kept = saved
        inputs = [self.q, self.k, self.v, out, stats, dout, *kept, *self._masks]
        types = [(x.dtype, x.shape) for x in inputs[:3]] + [("float32", self._scores_shape)]
        first, *later = (at for at, is_wanted in enumerate(wanted) if is_wanted)
        settings = *self._settings, *wanted
        task = Task(*types[first], inputs, position, "attention_grad", settings)
        results: dict[int, Node] = {first: task}
        for number, at in enumerate(later, 1):
            results[at] = LaterResult(*types[at], [task], position, number)
        return [results.get(at) for at in range(len(types))]


def _origin(part: Node, uses: Counter[Node]) -> tuple[Node, tuple[int, ...], View] | None:
    """What only this part reads, in which order of axes, and through which last view."""
    chain = [part]
    while isinstance(last := chain[-1], View) or (
        isinstance(last, Formula) and last.name == IDENTITY
    ):
        chain.append(last.inputs[0])
    base, views = chain[-1], [each for each in chain if isinstance(each, View)]
    if not views or base.rank != 4 or any(uses[each] > 1 for each in chain[:-1]):
        return None
    order = tuple(range(4))
    for each in reversed(views[1:]):
        if each.change.kind != "transpose":
            return None
        order = tuple(order[axis] for axis in each.change.numbers)
    return base, order, views[0]


def join_gradients(node: Node, uses: Counter[Node]) -> Node | None:
    """If q, k and v come from one projection, the task writes their gradients side by side."""
    if not isinstance(node, Joined) or len(node.inputs) != 3:
        return None
    origins = [found for part in node.inputs if (found := _origin(part, uses))]
    if (
        len(origins) != 3
        or len({(order, last.shape, last.change.kind) for _, order, last in origins}) > 1
    ):
        return None
    (task, order, last), *others = origins
    later = [x for x, _, _ in others if isinstance(x, LaterResult) and x.inputs == [task]]
    if (
        not isinstance(task, Task)
        or not is_task(task, "attention_grad")
        or task.dtype != node.dtype
    ):
        return None
    is_alone = uses[task] == 3 and all(uses[x] == 1 and x.shape == task.shape for x in later)
    if [x.number for x in later] != [1, 2] or task.settings[-4:] != (1, 1, 1, 0) or not is_alone:
        return None
    batch, length, heads, width = task.shape
    shape, at = (batch, length, 3, heads, width), node.axis % node.rank
    together = Task(task.dtype, shape, task.inputs, task.position, task.name, task.settings[:-4])
    if last.change == ("unsqueeze", (at,)):
        axes = [axis + (axis >= 2) for axis in order]
        return transposed(together, [*axes[:at], 2, *axes[at:]], node.position)
    is_flat = last.shape == (batch, length, heads * width) and min(last.shape[1:]) > 0
    if is_flat and last.change.kind in ("reshape", "flatten") and order == (0, 1, 2, 3) and at == 2:
        return view(together, "flatten", (2, -1), node.shape, node.position)
    return None
