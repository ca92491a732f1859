"""Serves `create_async_load`, which moves tensors to pinned memory and back.

An offload has ended when it returns. A reload runs in order with the work that follows it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _places
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)

MODULE = "paddle.incubate.tensor.manipulation"


class Task:
    def __init__(self) -> None:
        self._done = paddle.device.current_stream(_places.place_of()).record_event()

    def is_completed(self) -> bool:
        return bool(self._done.query())

    def cpu_wait(self) -> None:
        self._done.synchronize()

    def cuda_wait(self) -> None:
        paddle.device.current_stream(_places.place_of()).wait_event(self._done)

    synchronize, wait = cpu_wait, cuda_wait


@fix.defines("paddle.base.core.AsyncLoad")
class AsyncLoad:
    def offload_with_offset(
        self, target: Any, source: Any, target_start: int, start: int, count: int
    ) -> Task:
        with paddle.no_grad():
            target[target_start : target_start + count] = source[start : start + count].cpu()
        return Task()


@fix.defines(f"{MODULE}.create_async_load")
def _create() -> AsyncLoad:
    return AsyncLoad()


@fix.around(f"{MODULE}.async_offload")
def _offload(_: Callable[..., Any], src_tensor: Any, async_load: AsyncLoad) -> tuple[Any, Task]:
    return src_tensor.detach().pin_memory(), Task()


@fix.around(f"{MODULE}.async_reload")
def _reload(_: Callable[..., Any], src_tensor: Any, async_load: AsyncLoad) -> tuple[Any, Task]:
    return src_tensor.detach()._copy_to(_places.place_of(), False), Task()
