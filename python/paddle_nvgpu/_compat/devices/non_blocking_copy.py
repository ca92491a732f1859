"""Makes `target.copy_(source, False)` within one GPU as cheap as any other op.

To keep the source alive, Paddle stalls the stream and starts a thread, which memory that is freed
in the stream's order does not need.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _backend
from paddle_nvgpu._compat._probing import binary_mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.SPEED, after=["copy_between_places"])

# What may follow the source, by position and by name, to ask for a copy that does not block.
SPELLINGS: list[tuple[tuple[bool, ...], dict[str, bool]]] = [
    ((False,), {}),
    ((), {"blocking": False}),
    ((), {"non_blocking": True}),
]


def is_non_blocking(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    return bool(args) and (args[1:], kwargs) in SPELLINGS


@fix.around("paddle.Tensor.copy_")
def _copy(original: Callable[..., Any], self: paddle.Tensor, *args: Any, **kwargs: Any) -> Any:
    if is_non_blocking(args, kwargs) and _backend.native().copy_alike(self, args[0]):
        return self
    return original(self, *args, **kwargs)


@fix.probe
def _is_needed() -> bool:
    return binary_mentions("IncreaseTensorReferenceCountUntilCopyComplete")
