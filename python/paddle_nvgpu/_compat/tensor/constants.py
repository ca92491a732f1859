"""Makes a constant on the device with a launch, as CUDA builds do, since a copy waits for it.

Paddle's own functions make such constants, as `where(mask, x, 0.0)`, `lerp` and `index_fill` do.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle import _C_ops

from paddle_nvgpu import _places
from paddle_nvgpu._compat._probing import waits
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.SPEED)

Original = Callable[..., Any]
# Those whose values reach `full` exactly.
DTYPES = frozenset(
    getattr(paddle, name)
    for name in ("bool", "int32", "int64", "float16", "bfloat16", "float32", "float64")
)


def _is_one_number(data: Any) -> bool:
    if isinstance(data, list | tuple) and len(data) == 1:
        data = data[0]
    return isinstance(data, int | float)


@fix.around("paddle.tensor.creation._to_tensor_non_static")
def _to_tensor(
    original: Original, data: Any, dtype: Any = None, place: Any = None, stop_gradient: bool = True
) -> Any:
    if _is_one_number(data) and _places.is_ours(place):
        host = original(data, dtype, paddle.CPUPlace())  # which settles the dtype and the rounding
        if host.dtype in DTYPES:
            constant = _C_ops.full(host.shape, host.item(), host.dtype, place)
            constant.stop_gradient = stop_gradient
            return constant
    return original(data, dtype, place, stop_gradient)


@fix.probe
def _is_needed() -> bool:
    return waits(lambda: paddle.to_tensor(1.0))
