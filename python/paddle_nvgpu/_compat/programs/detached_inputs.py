"""Keeps a static graph from overwriting an input or a parameter that it has detached.

`detach` shares memory. Paddle's pass that turns ops into their in-place forms takes that memory to
be the graph's own, so `-x.detach()` would negate the caller's `x`. The pass spares a persistable
value.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._compat._placement import runs_on_device
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

SOURCES = ("pd_op.data", "pd_op.feed", "builtin.parameter", "builtin.constant")


def _may_be_borrowed(value: Any) -> bool:
    """A block's argument has no op, and an in-place op passes on its input's memory."""
    maker = value.get_defining_op()
    return maker is None or maker.name() in SOURCES or bool(maker.name().endswith("_"))


@fix.around("paddle.pir.Value.detach")
def _detach(original: Callable[[Any], Any], self: Any) -> Any:
    alias = original(self)
    if runs_on_device(self) and _may_be_borrowed(self):
        alias.persistable = True
    return alias


def _doubled(x: Any) -> Any:
    return x.detach() * 2


@fix.probe
def _is_needed() -> bool:
    x = paddle.ones([1])
    paddle.jit.to_static(_doubled, full_graph=True, backend=None)(x)
    return float(x.sum()) != 1
