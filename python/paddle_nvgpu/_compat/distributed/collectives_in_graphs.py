"""Refuses a collective in a static graph on the device, where Paddle's executor would crash."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle.base.framework import _current_expected_place_

from paddle_nvgpu import _places
from paddle_nvgpu._compat._probing import binary_mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

Original = Callable[..., Any]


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
    if cached_data.program is not None:
        _refuse_collectives(cached_data.program.global_block(), cached_data.place)
    return original(self, cached_data)


@fix.probe
def _is_needed() -> bool:
    """It asks the plugin's process group for a device context, which only NCCL's groups have."""
    return binary_mentions("ProcessGroupCustom22GetOrCreateCommContext")
