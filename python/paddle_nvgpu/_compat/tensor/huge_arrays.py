"""Makes `numpy()` raise MemoryError for a view that is too large for the host, and not crash."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import paddle

from paddle_nvgpu._compat._probing import output_of
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

# Elements. For fewer, the trial is not worth its time.
MANY = 1 << 28


@fix.rebuilds("paddle.Tensor.numpy")
def _checked(original: Callable[..., Any]) -> Callable[..., Any]:
    def numpy(self: paddle.Tensor, *args: Any, **kwargs: Any) -> Any:
        if self.size > MANY and self.place.is_custom_place() and self.is_dense():
            size = self.size * self.element_size()
            try:
                np.empty(size, "uint8")  # as Paddle will, without looking at the outcome
            except (MemoryError, ValueError):
                problem = (
                    f"numpy: a tensor of shape {list(self.shape)} needs {size} bytes of host memory"
                )
                raise MemoryError(problem) from None
        return original(self, *args, **kwargs)

    return numpy


@fix.probe
def _is_needed() -> bool:
    program = "import paddle; paddle.ones([1]).as_strided([2**62], [0]).numpy()"
    return "Segmentation fault" in output_of(program)
