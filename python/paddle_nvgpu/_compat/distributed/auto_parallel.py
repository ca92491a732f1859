"""Refuses auto-parallel's distributed tensors on the device, where Paddle would crash on them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle.base import framework

from paddle_nvgpu import _places
from paddle_nvgpu._compat._placement import is_eager_on_device
from paddle_nvgpu._compat._probing import binary_mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

Original = Callable[..., Any]


def _refuse(function: str, place: Any) -> None:
    raise NotImplementedError(
        f"{function}: Paddle's auto-parallel cannot compute on {place}. Use DataParallel, "
        "group_sharded_parallel or fleet there, or keep the tensor and the place on the CPU"
    )


@fix.around("paddle.distributed.auto_parallel.api.shard_tensor")
def _shard_tensor(
    original: Original,
    data: Any,
    mesh: Any,
    placements: Any,
    dtype: Any = None,
    place: Any = None,
    stop_gradient: bool | None = None,
) -> Any:
    target = framework._get_paddle_place(place) or framework._current_expected_place_()
    if paddle.in_dynamic_mode() and (_places.is_ours(target) or is_eager_on_device(data)):
        _refuse("shard_tensor", target if _places.is_ours(target) else data.place)
    return original(data, mesh, placements, dtype, place, stop_gradient)


@fix.around("paddle.distributed.auto_parallel.api.dtensor_from_local")
def _from_local(original: Original, local_tensor: Any, mesh: Any, placements: Any) -> Any:
    if is_eager_on_device(local_tensor):
        _refuse("dtensor_from_local", local_tensor.place)
    return original(local_tensor, mesh, placements)


@fix.probe
def _is_needed() -> bool:
    return binary_mentions("DistTensor doesn't support custom device")
