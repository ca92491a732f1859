"""Where the graph meets Paddle's own ops, which read only whole, dense tensors of their own."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from paddle_nvgpu.compiler.lowering import Lowered, is_live
from paddle_nvgpu.compiler.lowering.views import RESHAPING
from paddle_nvgpu.compiler.nodes import Constant, Given, Graph, Node, View, under_views
from paddle_nvgpu.compiler.source import ABSENT, FETCHES, VARIABLES, Source
from paddle_nvgpu.compiler.training.nodes import (
    LaterResult,
    Task,
    before_widening,
    copy_of,
    may_be_stored_as,
    merged_transposition,
)
from paddle_nvgpu.compiler.training.rules import views

VIEW_OPS = frozenset(
    {*views.RESHAPING, *views.RESHAPING_GRADIENTS, "transpose", "transpose_grad", "slice"}
)
NEEDS_IT_DENSE = "the op that reads it needs it dense"


@dataclass
class Ends:
    # The results that their kernels store in another shape, and those views of them.
    reshaped: dict[Node, View] = field(default_factory=dict)
    # The ops that must stay after all, by position, and why.
    left: dict[int, str] = field(default_factory=dict)


def unsavable(source: Source, backward_start: int) -> set[int]:
    """The values that Paddle does not save, and so the user may overwrite between the passes."""
    fed = {op.outputs[0] for op in source.ops if op.name in VARIABLES}
    fetched = {op.inputs[0] for op in source.ops[:backward_start] if op.name in FETCHES}
    return {
        value
        for value in fed | fetched
        if all(user.position < backward_start for user in source.users[value])
    }


def _newly_saved(source: Source, lowered: Lowered, backward_start: int) -> dict[int, str]:
    """The views and copies without which the backward pass would read an unsavable value."""
    graph, forbidden = lowered.graph, unsavable(source, backward_start)
    read = [root for (position, _), root in graph.roots.items() if position >= backward_start]
    read += [x for node in graph.nodes() if node.position >= backward_start for x in node.inputs]
    bases = {under_views(each)[0] for each in read}
    exposed = {base for base in bases if isinstance(base, Given) and base.value in forbidden}
    left = {}
    for op in source.ops[:backward_start] if exposed else ():
        bound = lowered.bound.get(op.outputs[0]) if op.outputs else None
        results = bound if isinstance(bound, list) else [bound] if bound else []
        is_view = any(under_views(before_widening(x) or x)[0] in exposed for x in results)
        if is_view and op.name != "builtin.combine":
            left[op.position] = "the backward pass needs a copy of an input or an output"
    return left


def _lost_effects(source: Source, lowered: Lowered) -> dict[int, str]:
    """Running statistics and the random generator move on even if nothing uses the result."""
    done = {node.position for node in lowered.graph.nodes() if isinstance(node, Task)}
    return {
        op.position: "its result is not used"
        for op in source.ops
        if op.name in ("batch_norm_", "dropout")
        and not op.attributes.get("is_test")
        and not op.attributes.get("use_global_stats")
        and op.position not in done
    }


def _is_reshaped_alone(root: Node, uses: Counter[Node]) -> bool:
    base, chain = under_views(root)
    only_reshapes = all(each.change.kind in RESHAPING for each in chain)
    is_ours = not isinstance(base, Given | Constant)
    return is_ours and only_reshapes and all(uses[each] == 1 for each in (base, *chain[:-1]))


def _is_handed_over(source: Source, value: int) -> bool:
    """To the user or to an optimizer, either of which may write into it."""
    end = len(source.ops) if source.end is None else source.end
    return any(user.name in FETCHES or user.position >= end for user in source.users[value])


def _made_without_data(source: Source, lowered: Lowered) -> set[int]:
    """The values whose ops can stay, and keep no op alive that a kernel replaces.

    A constant may come from the shape of a loss, and all that leads there would run twice.
    """
    found = {ABSENT}
    for op in source.ops:
        if op.position in lowered.kept:
            found.update(
                each for each in op.outputs if each != ABSENT and not is_live(lowered.bound[each])
            )
        elif found.issuperset(op.inputs):
            found.update(op.outputs)
    return found


def _store_as_they_are_read(graph: Graph, stored: dict[Node, View]) -> None:
    """Reshaping a transposed tensor would copy it, unless its kernel has stored it that way."""

    def note(node: Node, uses: Counter[Node]) -> None:
        if (turned := merged_transposition(node)) and may_be_stored_as(turned, uses):
            stored[turned.inputs[0]] = turned

    graph.rewrite(note)


def settle(source: Source, lowered: Lowered, backward_start: int) -> Ends:
    """Makes every root a tensor of Paddle's, or a kernel's result."""
    graph = lowered.graph
    ends = Ends(left=_newly_saved(source, lowered, backward_start) | _lost_effects(source, lowered))
    value_at = {key: source.ops[key[0]].inputs[key[1]] for key in graph.roots}
    roots = {value_at[key]: root for key, root in graph.roots.items()}
    uses = Counter(roots.values())
    uses.update(
        x for node in graph.nodes() if not isinstance(node, LaterResult) for x in node.inputs
    )
    needs_no_data = _made_without_data(source, lowered)
    for value, root in list(roots.items()):
        producer, is_handed_over = source.producer[value], _is_handed_over(source, value)
        is_shared = is_handed_over and uses[root] > 1
        if isinstance(root, Constant) and value in needs_no_data:
            del roots[value]  # its op stays, and may be one for the host
        elif isinstance(root, Given) and (root.value == value or not is_handed_over):
            continue
        elif isinstance(root, View) and not is_shared and _is_reshaped_alone(root, uses):
            ends.reshaped[under_views(root)[0]] = root
        elif isinstance(root, View) and producer.name in VIEW_OPS and not is_handed_over:
            ends.left[producer.position] = NEEDS_IT_DENSE
        elif is_shared or isinstance(root, Constant | Given | View):
            roots[value] = copy_of(root, producer.position, source.types[value].dtype)
    graph.roots = {key: roots[value] for key, value in value_at.items() if value in roots}
    _store_as_they_are_read(graph, ends.reshaped)
    return ends
