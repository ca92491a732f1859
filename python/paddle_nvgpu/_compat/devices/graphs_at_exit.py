"""Releases CUDA graphs at exit, before Paddle lets go of its devices.

A graph that outlives them, as one in a global variable does, would abort the process.
"""

from __future__ import annotations

import atexit
import weakref
from collections.abc import Callable
from typing import Any

from paddle.device import is_current_stream_capturing

from paddle_nvgpu._compat._probing import output_of
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT, after=["cuda_graphs"])


_graphs: weakref.WeakSet[Any] = weakref.WeakSet()
# Whose capture has begun and not ended, as after an exception.
_unfinished: list[Any] = []


@fix.around("paddle.device.cuda.graphs.CUDAGraph.capture_begin")
def _begin(original: Callable[[Any], None], self: Any) -> None:
    original(self)
    _graphs.add(self)
    _unfinished.append(self)


@fix.around("paddle.device.cuda.graphs.CUDAGraph.capture_end")
def _end(original: Callable[[Any], None], self: Any) -> None:
    _unfinished.clear()
    original(self)


def _release() -> None:
    if _unfinished and is_current_stream_capturing():
        _unfinished[-1].capture_end()
    for graph in list(_graphs):
        graph._graph = None


@fix.setup()
def _release_at_exit() -> None:
    atexit.register(_release)  # the last to be registered runs first


@fix.probe
def _is_needed() -> bool:
    program = """
        import paddle
        graph, x = paddle.device.cuda.graphs.CUDAGraph(), paddle.ones([2])
        graph.capture_begin()
        y = x + x
        graph.capture_end()
    """
    return "interface not found" in output_of(program)
