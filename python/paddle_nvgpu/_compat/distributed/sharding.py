"""Lets fleet's sharding fuse its buffers on our device."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle.distributed.fleet.utils import tensor_fusion_helper

from paddle_nvgpu import _places
from paddle_nvgpu._backend import DEVICE
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)

Original = Callable[..., Any]
OPTIMIZERS = "paddle.distributed.fleet.meta_optimizers.dygraph_optimizer"


def _on_our_device() -> bool:
    return _places.is_ours(paddle.framework._current_expected_place_())


@fix.around("paddle.distributed.fleet.meta_parallel.sharding.group_sharded_utils.cvt_to_device")
def _to_device(original: Original, x: paddle.Tensor, dev_id: int, blocking: bool = True) -> Any:
    """Paddle lists the devices by name."""
    if not _on_our_device():
        return original(x, dev_id, blocking)
    return x._copy_to(_places.place_of(), blocking)


@fix.around(f"{OPTIMIZERS}.dygraph_sharding_optimizer.DygraphShardingOptimizerV2.clear_grad")
def _clear_grad(original: Original, optimizer: Any, set_to_zero: bool = True) -> None:
    """Paddle's usual way detaches gradients from their buffer, so later steps would use zeros."""
    usual = optimizer.tensor_fusion
    optimizer.tensor_fusion = usual or (_on_our_device() and not optimizer.sd_release_grads)
    try:
        original(optimizer, set_to_zero)
    finally:
        optimizer.tensor_fusion = usual


@fix.setup("paddle.distributed.fleet.utils.tensor_fusion_helper.alignment")
def _align_as_on_a_gpu() -> None:
    tensor_fusion_helper.alignment[DEVICE] = tensor_fusion_helper.alignment["gpu"]


@fix.probe
def _is_needed() -> bool:
    return DEVICE not in tensor_fusion_helper.alignment
