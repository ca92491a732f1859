"""Keeps what a `to_static` function writes into a buffer or an argument on another place.

The graph runs on the current device, where Paddle gives it copies and then drops them. So the
running statistics of a batch norm on the CPU would never change.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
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


def _used_in_place(values: Iterable[Any]) -> list[int]:
    users = ([op.name() for op in value.all_used_ops()] for value in values)
    return [i for i, names in enumerate(users) if any(name.endswith("_") for name in names)]


def _written(graph: Any) -> tuple[list[int], list[int]]:
    """The positions of the arguments, and of the parameters, that the graph may write into."""
    if (found := vars(graph).get("_nvgpu_written")) is None:
        found = _used_in_place(graph._inputs.var_list), _used_in_place(graph._param_values)
        graph._nvgpu_written = found
    return found


@fix.around(f"{GRAPH}._prepare_inputs")
def _prepare_inputs(original: Original, self: Any, inputs: Any) -> Any:
    prepared = original(self, inputs)
    if positions := _written(self)[0]:
        given = [
            x for x in paddle.utils.flatten(inputs) if isinstance(x, np.ndarray | paddle.Tensor)
        ]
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
    of_inputs, of_parameters = _written(self)
    written = [inputs[i] for i in of_inputs] + [parameters[i] for i in of_parameters]
    place = _current_expected_place_()
    strays = written and native().on_the_other_side(written, isinstance(place, core.CPUPlace))
    if not strays:
        return original(self, inputs, parameters, attrs)
    copies = {id(each): _stand_in(each, place) for each in strays}
    inputs, parameters = ([copies.get(id(x), x) for x in each] for each in (inputs, parameters))
    results = original(self, inputs, parameters, attrs)
    for each in strays:
        each.detach().copy_(copies[id(each)].detach())
    return results


@fix.probe
def _is_needed() -> bool:
    layer = paddle.nn.BatchNorm1D(1).to("cpu")
    paddle.jit.to_static(layer, full_graph=True)(paddle.ones([2, 1]))
    return bool(layer._mean.item() == 0)
