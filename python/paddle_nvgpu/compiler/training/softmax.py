"""Writes a softmax outside attention as steps, so that it shares its neighbours' kernel."""

from __future__ import annotations

from collections import Counter

from paddle_nvgpu._backend import native
from paddle_nvgpu.compiler.nodes import Graph, Node, Softmax
from paddle_nvgpu.compiler.training.nodes import SoftmaxGradient, float_formula, float_reduction

TOO_LONG = "its rows may be too long"


def are_short_rows(x: Node) -> bool:
    """Whether a tile holds one."""
    return bool(1 < x.shape[-1] <= native().TILE_LIMITS[-1])


def _steps(node: Node, _: Counter[Node]) -> Node | None:
    at = node.position
    factors: tuple[Node, Node]
    if isinstance(node, Softmax):
        [x] = node.inputs
        powers = float_formula(
            "exp", at, float_formula("subtract", at, x, float_reduction("max", at, x))
        )
        factors = powers, float_formula("divide", at, 1, float_reduction("sum", at, powers))
    elif isinstance(node, SoftmaxGradient):
        out, dout = node.inputs
        mean = float_reduction("sum", at, float_formula("multiply", at, out, dout))
        factors = out, float_formula("subtract", at, dout, mean)
    else:
        return None
    result = float_formula("multiply", at, *factors)
    result.dtype = node.dtype
    return result


def write_out_softmaxes(graph: Graph) -> dict[int, str]:
    """Returns the ops that must stay instead, by position, and why."""
    left = {
        node.position: TOO_LONG
        for node in graph.nodes()
        if isinstance(node, Softmax | SoftmaxGradient) and not are_short_rows(node)
    }
    graph.rewrite(_steps)
    return left
