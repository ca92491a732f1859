"""Keeps what a `to_static` function writes into an argument that lies on another place.

The graph runs on the current device, where Paddle gives it a copy and then drops that.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import paddle
from paddle.base import core
from paddle.base.framework import _current_expected_place_

from paddle_nvgpu._backend import native
from paddle_nvgpu._compat.places._moving import moved
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

Original = Callable[..., Any]
GRAPH = "paddle.jit.dy2static.pir_partial_program.PartialProgramLayer"


def _written(graph: Any) -> list[int]:
    """The positions of the arguments that an op in place uses."""
    positions: list[int] | None = vars(graph).get("_nvgpu_written")
    if positions is None:
        graph._nvgpu_written = positions = [
            i
            for i, value in enumerate(graph._inputs.var_list)
            if any(op.name().endswith("_") for op in value.all_used_ops())
        ]
    return positions


@fix.around(f"{GRAPH}._prepare_inputs")
def _prepare_inputs(original: Original, self: Any, inputs: Any) -> Any:
    prepared = original(self, inputs)
    if positions := _written(self):
        kinds = np.ndarray, paddle.Tensor
        given = [each for each in paddle.utils.flatten(inputs) if isinstance(each, kinds)]
        for i in positions:
            if isinstance(given[i], paddle.Tensor):
                prepared[i] = given[i]
    return prepared


def _stand_in(tensor: Any, place: Any) -> Any:
    copy = moved(tensor, place)
    if not copy.stop_gradient:
        copy._set_grad_type(core.VarDesc.VarType.DENSE_TENSOR)  # the graph looks at a leaf's
    return copy


@fix.around(f"{GRAPH}.call_run_impl_with_hook")
def _run(original: Original, self: Any, inputs: Any, parameters: Any, attrs: Any) -> Any:
    written, place = [inputs[i] for i in _written(self)], _current_expected_place_()
    strays = written and native().on_the_other_side(written, isinstance(place, core.CPUPlace))
    if not strays:
        return original(self, inputs, parameters, attrs)
    copies = {id(each): _stand_in(each, place) for each in strays}
    results = original(self, [copies.get(id(each), each) for each in inputs], parameters, attrs)
    for each in strays:
        each.detach().copy_(copies[id(each)].detach())
    return results


@fix.probe
def _is_needed() -> bool:
    def write(x: Any) -> Any:
        x[0] = 1
        return x

    paddle.jit.to_static(write, full_graph=True)(x := paddle.zeros([1]).cpu())
    return bool(x.item() == 0)
