"""Keeps accumulated gradients when `to_static` builds another program, as for a new batch size.

Paddle then tells each parameter whether its gradient is dense or sparse, which empties it.
"""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import paddle

from paddle_nvgpu import _places
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.around("paddle.jit.dy2static.pir_partial_program.PartialProgramLayer._set_grad_type")
def _set_grad_type(
    original: Callable[..., None], layer: Any, parameters: Any, program: Any
) -> None:
    def is_settled(parameter: Any, value: Any) -> bool:
        gradient = parameter._grad_ivar()
        if gradient is None or not _places.is_ours(gradient.place):
            return False
        return bool(
            paddle.pir.is_fake_value(value) or gradient.is_dense() == value.is_dense_tensor_type()
        )

    pairs = zip(parameters, program.param_grad_values, strict=False)
    others = [pair for pair in pairs if not is_settled(*pair)]
    part = SimpleNamespace(
        param_grad_values=[value for _, value in others], program=program.program
    )
    original(layer, [parameter for parameter, _ in others], part)


@fix.probe
def _is_needed() -> bool:
    layer = paddle.jit.to_static(paddle.nn.Linear(1, 1), full_graph=True)
    for rows in (1, 2):
        layer(paddle.ones([rows, 1])).sum().backward()
    return bool(layer.bias.grad.item() != 3)
