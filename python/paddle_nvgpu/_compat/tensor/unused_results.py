"""Lets a loss use only some results of an op that has several, such as `qr` or `unstack`.

In eager mode Paddle passes a null pointer as the others' gradient, and crashes. A PyLayer is given
zeros for a gradient that is missing, so the results go through one that changes nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._compat._placement import is_eager_on_device
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

OPS = ("qr", "lu_unpack", "slogdet_v2", "meshgrid", "unstack", "broadcast_tensors")


class _WithEveryGradient(paddle.autograd.PyLayer):
    @staticmethod
    def forward(context: Any, *results: Any) -> Any:
        # As views, since Paddle would take the same tensors to have been changed in place.
        return tuple(paddle._C_ops.reshape(result, result.shape) for result in results)

    @staticmethod
    def backward(context: Any, *gradients: Any) -> Any:
        return gradients


@fix.around(*(f"paddle._C_ops.{name}" for name in OPS))
def _run(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    results = original(*args, **kwargs)
    tracked = [each for each in results if is_eager_on_device(each) and not each.stop_gradient]
    if len(tracked) < 2:
        return results
    replaced = dict(zip(map(id, tracked), _WithEveryGradient.apply(*tracked), strict=True))
    return type(results)(replaced.get(id(each), each) for each in results)


@fix.probe
def _is_needed() -> bool:
    paddle.linalg.qr(paddle.eye(2).requires_grad_())[0].backward()
    return False
