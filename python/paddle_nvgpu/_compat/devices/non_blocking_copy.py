"""Makes `target.copy_(source, False)` within one GPU as cheap as any other op.

To keep the source alive, Paddle stalls the stream and starts a thread, which memory that is freed
in the stream's order does not need.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _backend
from paddle_nvgpu._patching import around


def _copy(original: Callable[..., Any], self: paddle.Tensor, *args: Any, **kwargs: Any) -> Any:
    blocking = args[1] if len(args) == 2 else kwargs.get("blocking", True)
    if args and blocking is False and _backend.native().copy_alike(self, args[0]):
        return self
    return original(self, *args, **kwargs)


def apply() -> None:
    around(paddle.Tensor, "copy_")(_copy)
