"""Makes `batch_isend_irecv` and pipeline parallelism start their transfers together.

For plugins Paddle starts them one by one, so two ranks that both send first wait for ever.
"""

from __future__ import annotations

from paddle_nvgpu import _backend, _places
from paddle_nvgpu._compat._probing import binary_mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.defines("paddle.base.core.ProcessGroupCustom._start_coalescing")
def _start(group: object) -> None:
    _backend.native().begin_transfer_batch()


@fix.defines("paddle.base.core.ProcessGroupCustom._end_coalescing")
def _end(group: object, tasks: object = None) -> None:
    _backend.native().end_transfer_batch(_places.index_of(), _places.stream_handle())


@fix.probe
def _is_needed() -> bool:
    """The mangled names of a method that the group has, and of the one that it lacks."""
    group = "18ProcessGroupCustom"
    return binary_mentions(f"{group}7Barrier") and not binary_mentions(f"{group}15StartCoalescing")
