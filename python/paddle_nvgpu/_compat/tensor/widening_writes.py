"""Makes `view.add_(wider)` and the like reach the tensor that the view is of.

Paddle first promotes the target to the wider dtype, in new memory. If other tensors share the old
memory, the result is also rounded into that.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._backend import native
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

OPS = ("add_", "subtract_", "multiply_", "divide_", "floor_divide_", "remainder_", "where_")


@fix.rebuilds(*(f"paddle._C_ops.{name}" for name in OPS))
def _writing_back(original: Callable[..., Any]) -> Callable[..., Any]:
    may_leave_views = native().may_leave_views

    def run(*args: Any, **kwargs: Any) -> Any:
        if len(args) < 2 or not may_leave_views(args[-2], args[-1]):
            return original(*args, **kwargs)
        old = args[-2].detach().unsqueeze(0)  # `detach` alone would follow the target
        result = original(*args, **kwargs)
        if result.dtype != old.dtype and result.is_floating_point():
            old.copy_(result.detach().astype(old.dtype).reshape(old.shape), False)
        return result

    return run


@fix.probe
def _is_needed() -> bool:
    table = paddle.zeros([2, 3])
    table[:, 0].add_(paddle.ones([2], "float64"))
    return not table.any()
