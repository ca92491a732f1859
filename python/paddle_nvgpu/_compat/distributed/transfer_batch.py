"""Makes `batch_isend_irecv` and pipeline parallelism start their transfers together.

For plugins Paddle starts them one by one, so two ranks that both send first wait for ever.
"""

from __future__ import annotations

from paddle_nvgpu import _backend, _places
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.defines("paddle.base.core.ProcessGroupCustom._start_coalescing")
def _start(group: object) -> None:
    _backend.native().begin_transfer_batch()


@fix.defines("paddle.base.core.ProcessGroupCustom._end_coalescing")
def _end(group: object, tasks: object = None) -> None:
    _backend.native().end_transfer_batch(_places.index_of(), _places.stream_handle())
