"""Lets fleet's sharding fuse its buffers on our device."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle.distributed.fleet.meta_optimizers.dygraph_optimizer import dygraph_sharding_optimizer
from paddle.distributed.fleet.meta_parallel.sharding import group_sharded_utils
from paddle.distributed.fleet.utils import tensor_fusion_helper

from paddle_nvgpu import _places
from paddle_nvgpu._backend import DEVICE
from paddle_nvgpu._patching import around

Original = Callable[..., Any]


def _on_our_device() -> bool:
    return _places.is_ours(paddle.framework._current_expected_place_())


def _to_device(original: Original, x: paddle.Tensor, dev_id: int, blocking: bool = True) -> Any:
    """Paddle lists the devices by name."""
    if not _on_our_device():
        return original(x, dev_id, blocking)
    return x._copy_to(_places.place_of(), blocking)


def _clear_grad(original: Original, optimizer: Any, set_to_zero: bool = True) -> None:
    """Paddle's usual way detaches gradients from their buffer, so later steps would use zeros."""
    usual = optimizer.tensor_fusion
    optimizer.tensor_fusion = usual or (_on_our_device() and not optimizer.sd_release_grads)
    try:
        original(optimizer, set_to_zero)
    finally:
        optimizer.tensor_fusion = usual


def apply() -> None:
    tensor_fusion_helper.alignment[DEVICE] = tensor_fusion_helper.alignment["gpu"]
    around(group_sharded_utils, "cvt_to_device")(_to_device)
    around(dygraph_sharding_optimizer.DygraphShardingOptimizerV2, "clear_grad")(_clear_grad)
