"""Finds attention among plain ops, in both passes, so that its scores never go through memory."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from paddle_nvgpu.compiler import nodes
from paddle_nvgpu.compiler.nodes import HALVES, Graph, Node, Softmax, View, under_views
from paddle_nvgpu.compiler.training.attention_tasks import Attention
from paddle_nvgpu.compiler.training.nodes import (
    SoftmaxGradient,
    Task,
    copy_of,
    float_formula,
    float_reduction,
    is_cast,
    is_product,
    is_task,
    turned,
    view,
    with_axis,
)
from paddle_nvgpu.compiler.training.score_paths import Effect, effect_of, path_to

# The widths of a head that the fused kernels take.
WIDTHS = range(8, 129, 8)
# From here on, a sum in that dtype rounds scores to multiples of 8.
ABSORBING = {"float32": 2.0**26, "bfloat16": 2.0**10, "float16": 2.0**13}
SWAP_MIDDLE = [0, 2, 1, 3]


class Use(NamedTuple):
    """A product, seen as a matrix of the scores' size times `other`."""

    product: Node
    # Whether the product is the transpose of that.
    is_turned: bool
    scores_are_turned: bool
    effect: Effect
    other: Node

    def replacement(self, x: Node) -> Node:
        return turned(x) if self.is_turned else x


def _key(x: Node) -> Hashable:
    """Equal for the same transposition of one node."""
    is_transposed = isinstance(x, View) and x.change.kind == "transpose"
    return (x.inputs[0], x.change) if isinstance(x, View) and is_transposed else x


def _uses_of_scores(ordered: list[Node]) -> defaultdict[Node, list[Use]]:
    """By the softmax, or the gradient of one, that they come from."""
    found = defaultdict(list)
    for product in filter(is_product, ordered):
        a, b = product.inputs
        for is_turned, left, right in ((False, a, b), (True, turned(b), turned(a))):
            for scores_are_turned, end in ((False, left), (True, turned(left))):
                path = path_to(end, lambda x: isinstance(x, Softmax | SoftmaxGradient))
                if (effect := effect_of(path)) and effect.is_linear:
                    found[path[0]].append(Use(product, is_turned, scores_are_turned, effect, right))
    return found


@dataclass
class Found:
    # q, k and v are [..., position, width].
    q: Node
    k: Node
    product: Node
    scores: Effect
    softmax: Node
    out: Use
    dropout: Task | None
    dout: Node | None = None
    # By their places among the results of Attention.backward.
    gradients: dict[int, Use] = field(default_factory=dict)
    dscores: Node | None = None

    @property
    def backward(self) -> list[Node]:
        """The nodes that the gradient's task replaces."""
        return [*(use.product for use in self.gradients.values()), *filter(None, [self.dscores])]

    def cuts(self) -> dict[Node, list[Node]]:
        """The nodes to replace, and what their replacements will read."""
        operands = [self.q, self.k, self.out.other, *filter(None, [self.scores.mask])]
        read = [*operands, *filter(None, [self.dout])]
        return {self.out.product: operands} | dict.fromkeys(self.backward, read)


def _is_upscaled(effect: Effect, dropout: Task) -> bool:
    rate = dropout.settings[0]
    return 0 < rate < 1 and effect.is_like(Effect(1 / (1 - rate), gates={(dropout, True)}))


def _make_ready(x: Node, position: int) -> bool:
    """Whether `x` is there by then. Autocast's copy is made just before its use, and can move."""
    base = under_views(x)[0]
    if is_cast(base) and under_views(base.inputs[0])[0].position < position < base.position:
        base.position = position
    return base.position <= position


def _forward(softmax: Node, uses: list[Use]) -> Found | None:
    path = path_to(softmax.inputs[0], is_product)
    outs = [use for use in uses if not use.scores_are_turned]
    if not (scores := effect_of(path)) or not scores.only_hides or len(outs) != 1:
        return None
    product, [out] = path[0], outs
    q, k, v = product.inputs[0], turned(product.inputs[1]), out.other
    weights = out.product.inputs[out.is_turned]
    leading = {x.shape[:-2] for x in (q, k, v, weights)}
    if len(leading) > 1 or q.rank not in (3, 4) or q.dtype != v.dtype:
        return None
    if q.shape[-1] not in WIDTHS or v.shape[-1] not in WIDTHS:
        return None
    gate = next((condition for condition, _ in out.effect.gates), None)
    dropout = gate if isinstance(gate, Task) and is_task(gate, "mask") else None
    if dropout:  # the task draws the mask, and so must run where the dropout did
        fits = _is_upscaled(out.effect, dropout) and _make_ready(v, dropout.position)
    else:
        fits = out.effect.is_like(Effect())
    return Found(q, k, product, scores, softmax, out, dropout) if fits else None


def _is_gradient_of_values(use: Use, found: Found, has_slopes: bool) -> bool:
    """A program may itself multiply by the weights' transpose, and need not match the sizes."""
    shape = found.q.shape[:-1] + found.out.other.shape[-1:]
    fits = (use.other.shape, use.other.dtype) == (shape, found.q.dtype) and (
        has_slopes or min(shape) > 0
    )
    is_later = use.product.position > found.out.product.position
    return fits and is_later and use.scores_are_turned and use.effect.is_like(found.out.effect)


def _add_backward(found: Found, slopes: list[Node], uses: defaultdict[Node, list[Use]]) -> None:
    """What does not fit is left out, and then still needs the softmax."""
    for use in uses[found.softmax]:
        if _is_gradient_of_values(use, found, bool(slopes)):
            found.gradients[2], found.dout = use, use.other
    path = path_to(slopes[0].inputs[1], is_product) if len(slopes) == 1 else []
    if not (effect := effect_of(path)):
        return
    dout, values = path[0].inputs
    if not effect.is_linear or not effect.is_like(found.out.effect):
        return
    if _key(turned(values)) != _key(found.out.other) or _key(found.dout or dout) != _key(dout):
        return
    found.dscores, found.dout = slopes[0], dout
    for use in uses[found.dscores]:
        partner = found.q if use.scores_are_turned else found.k
        if _key(use.other) == _key(partner) and use.effect.is_like(found.scores):
            found.gradients[int(use.scores_are_turned)] = use


def _find(graph: Graph) -> Iterator[Found]:
    ordered = graph.nodes()
    uses = _uses_of_scores(ordered)
    slopes: defaultdict[Node, list[Node]] = defaultdict(list)
    for node in ordered:
        if isinstance(node, SoftmaxGradient):
            slopes[node.inputs[0]].append(node)
    for node in ordered:
        if isinstance(node, Softmax) and (found := _forward(node, uses[node])):
            _add_backward(found, slopes[node], uses)
            yield found


def _still_needed(graph: Graph, all_found: list[Found]) -> set[Node]:
    cuts = {node: read for found in all_found for node, read in found.cuts().items()}
    needed, waiting = set(), list(graph.roots.values())
    while waiting:
        if (node := waiting.pop()) not in needed:
            needed.add(node)
            waiting += cuts.get(node, node.inputs)
    return needed


def _by_position(x: Node) -> Node:
    if x.rank == 4:
        return nodes.transposed(x, SWAP_MIDDLE, x.position)
    return with_axis(x, 2, x.position)


def _by_head(x: Node, rank: int) -> Node:
    if rank == 4:
        return nodes.transposed(x, SWAP_MIDDLE, x.position)
    return view(x, "squeeze", (2,), (*x.shape[:2], x.shape[3]), x.position)


def _mask_and_open_rows(found: Found, mask: Node) -> tuple[Node, Node | None]:
    """The kernels round a mask to q's dtype, so each row's peak is taken off first.

    That also turns a row of -inf into NaN, as a softmax does. The second result is 0 for the rows
    whose scores the mask replaces or absorbs, which would otherwise count again.
    """
    scores, at = found.scores, found.softmax.position
    peak = float_reduction("max", at, mask) if mask.rank else mask
    bounds = [fill / 2 for fill in scores.fills if fill > -math.inf]
    is_rounded = found.q.dtype in HALVES
    bounds += [-ABSORBING[dtype] for dtype in scores.sums if is_rounded]
    shift = peak if is_rounded else float_formula("multiply", at, peak, 0)
    centred: Node = copy_of(float_formula("subtract", at, mask, shift), at, found.q.dtype)
    if found.q.rank == 3 == centred.rank:
        centred = with_axis(centred, 1, at)
    return centred, float_formula("less", at, max(bounds), peak) if bounds else None


def _only_in(rows: Node | None, x: Node, position: int) -> Node:
    return copy_of(float_formula("where", position, rows, x, 0), position, x.dtype) if rows else x


def _like_scores(x: Node, product: Node, like: Node) -> Node:
    """From [batch, head, query, key] to the shape and dtype of `like`."""
    if product.rank == 3:
        x = view(x, "squeeze", (1,), product.shape, x.position)
    if x.shape != like.shape:
        x = view(x, "reshape", like.shape, like.shape, x.position)
    return x if x.dtype == like.dtype else copy_of(x, x.position, like.dtype)


def _replacements(found: Found, is_learnt: bool) -> dict[Node, Node]:
    mask, rank = found.scores.mask, found.q.rank
    mask, open_rows = _mask_and_open_rows(found, mask) if mask else (None, None)
    operands = [_only_in(open_rows, found.q, found.softmax.position), found.k, found.out.other]
    q, k, v = map(_by_position, operands)
    varies = min(q.shape + k.shape) < 0
    rate = found.dropout.settings[0] if found.dropout else 0
    attention = Attention(
        q,
        k,
        v,
        mask,
        found.scores.factor,
        rate,
        avoids_cudnn=varies or is_learnt,
        broadcasts=varies,
    )
    saved = attention.forward((found.dropout or found.out.product).position)
    replacements = {found.out.product: found.out.replacement(_by_head(saved[0], rank))}
    if not found.dout or not (found.gradients or is_learnt):
        return replacements
    position = min(each.position for each in found.backward)
    wanted = [at in found.gradients for at in range(3)] + [is_learnt]
    *gradients, dscores = attention.backward(saved, _by_position(found.dout), wanted, position)
    for at, use in found.gradients.items():
        gradient, rows = gradients[at], open_rows if at == 0 and found.scores.fills else None
        assert gradient
        replacements[use.product] = use.replacement(
            _only_in(rows, _by_head(gradient, rank), position)
        )
    if dscores and found.dscores:
        replacements[found.dscores] = _like_scores(dscores, found.product, found.dscores)
    return replacements


def fuse_attention(graph: Graph) -> None:
    """Not where something else reads the weights, such as a loss or a second derivative."""
    chosen = list(_find(graph))
    while chosen:
        needed = _still_needed(graph, chosen)
        free = [x for x in chosen if needed.isdisjoint([x.product, x.softmax, x.dropout])]
        if len(free) == len(chosen):
            break
        chosen = free
    replacements: dict[Node, Node] = {}
    for found in chosen:
        replacements |= _replacements(found, found.dscores in needed)
    # A replacement may itself read a node that is replaced.
    while not replacements.keys().isdisjoint(graph.nodes()):
        graph.rewrite(lambda node, _: replacements.get(node))
