"""Makes `batch_isend_irecv` and pipeline parallelism start their transfers together.

For plugins Paddle starts them one by one, so two ranks that both send first wait for ever.
"""

from __future__ import annotations

from paddle.base import core

from paddle_nvgpu import _backend, _places


def _start(group: object) -> None:
    _backend.native().begin_transfer_batch()


def _end(group: object, tasks: object = None) -> None:
    _backend.native().end_transfer_batch(_places.index_of(), _places.stream_handle())


def apply() -> None:
    core.ProcessGroupCustom._start_coalescing = _start
    core.ProcessGroupCustom._end_coalescing = _end
