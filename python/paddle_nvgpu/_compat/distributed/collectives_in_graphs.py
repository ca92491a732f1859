"""Keeps collectives out of static graphs on the device, where Paddle's executor would crash.

`to_static` runs them between two graphs, and a graph that must be whole is refused.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle.base.framework import _current_expected_place_

from paddle_nvgpu import _places
from paddle_nvgpu._compat._probing import binary_mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

Original = Callable[..., Any]
OF_MODEL_PARALLEL_LAYERS = (
    "_c_identity",
    "_c_concat",
    "_c_split",
    "_mp_allreduce",
    "_c_softmax_with_cross_entropy",
)


def _refuse_collectives(block: Any, place: Any) -> None:
    for op in block.ops if _places.is_ours(place) else ():
        attributes = op.attrs() if op.has_attr("ring_id") else {}
        if attributes.get("ring_id", -1) >= 0 and attributes.get("nranks") != 1:
            raise NotImplementedError(
                f"{op.name().partition('.')[2]}: Paddle cannot run a collective in a static graph "
                f"on {place}. Call it outside the graph, or use to_static without full_graph=True"
            )
        for inner in op.blocks():
            _refuse_collectives(inner, place)


@fix.around("paddle.jit.dy2static.pir_partial_program.PartialProgramLayer.__init__")
def _convert(original: Original, self: Any, main_program: Any, *args: Any, **kwargs: Any) -> None:
    _refuse_collectives(main_program.global_block(), _current_expected_place_())
    original(self, main_program, *args, **kwargs)


@fix.around("paddle.base.executor._ExecutorCache._get_pir_program_and_executor")
def _build_executor(original: Original, self: Any, cached_data: Any) -> Any:
    if isinstance(cached_data.program, paddle.pir.Program):
        _refuse_collectives(cached_data.program.global_block(), cached_data.place)
    return original(self, cached_data)


@fix.around("paddle.distributed.parallel.init_parallel_env")
def _join_the_job(original: Original, *args: Any, **kwargs: Any) -> Any:
    if _places.is_ours(_current_expected_place_()):
        from paddle.distributed.fleet.layers.mpu import mp_ops
        from paddle.jit.sot.utils.paddle_api_config import add_break_graph_function

        modules = paddle.distributed, paddle.distributed.stream
        for name in (*paddle.distributed.stream.__all__, "barrier", "isend", "irecv"):
            for function in filter(None, (getattr(module, name, None) for module in modules)):
                add_break_graph_function(function)
        for name in OF_MODEL_PARALLEL_LAYERS:
            add_break_graph_function(getattr(mp_ops, name))
    return original(*args, **kwargs)


@fix.probe
def _is_needed() -> bool:
    """It asks the plugin's process group for a device context, which only NCCL's groups have."""
    return binary_mentions("ProcessGroupCustom22GetOrCreateCommContext")
