"""Makes `copy_to_cpu` download into pinned memory, which the array then lives in."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._backend import native
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.SPEED)


@fix.around("paddle.inference.Tensor.copy_to_cpu")
def _copy_out(original: Callable[[Any], Any], handle: Any) -> Any:
    return native().with_pinned_arrays(original, handle)


@fix.probe
def _is_needed() -> bool:
    return not any("pinned" in name for name in dir(paddle.inference.Tensor))
