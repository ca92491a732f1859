"""Makes `set_value` on a view write the view's own elements.

Paddle takes the tensor to be dense and to start where its memory does.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import paddle

from paddle_nvgpu._compat._placement import is_eager_on_device
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.around("paddle.Tensor.set_value")
def _set_value(original: Callable[..., None], self: Any, value: Any) -> None:
    is_view = is_eager_on_device(self) and not (self.is_contiguous() and self._offset() == 0)
    if not (is_view and isinstance(value, np.ndarray | paddle.Tensor)):
        return original(self, value)
    dense = paddle._C_ops.empty(self.shape, self.dtype, self.place)
    original(dense, value)  # which checks the shape and the dtype
    self.detach()[...] = dense._copy_to(self.place, True)
    return None


@fix.probe
def _is_needed() -> bool:
    x = paddle.zeros([2, 2])
    x[:, 1].set_value(np.ones(2, "float32"))
    return bool(x.tolist() != [[0, 1], [0, 1]])
