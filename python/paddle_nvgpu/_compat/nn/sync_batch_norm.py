"""Makes `SyncBatchNorm` share its statistics among ranks, which the kernel alone cannot do."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._compat._all_clear import undone_after_a_fault
from paddle_nvgpu._compat._placement import runs_on_device
from paddle_nvgpu._compat._probing import mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)


def _summed(local: Any) -> Any:
    total = local.clone()
    paddle.distributed.all_reduce(total)
    return total


class _SumOverRanks(paddle.autograd.PyLayer):
    """Every rank's loss depends on the sum, so the gradients are summed too."""

    @staticmethod
    def forward(_: Any, local: Any) -> Any:
        return _summed(local)

    @staticmethod
    def backward(_: Any, gradient: Any) -> Any:
        return _SumOverRanks.apply(gradient)


def _normalized(layer: Any, x: Any) -> Any:
    """`x` has its channels last. Ranks may hold batches of different sizes."""
    others = list(range(x.ndim - 1))
    count = paddle.full([1], math.prod(x.shape[:-1]), x.dtype)
    totals = _SumOverRanks.apply(paddle.concat([x.sum(others), count]))
    count = totals[-1].detach()
    mean = totals[:-1] / count
    centred = x - mean
    variance = _SumOverRanks.apply(centred.square().sum(others)) / count
    with paddle.no_grad(), undone_after_a_fault(layer._mean, layer._variance):
        for running, current in ((layer._mean, mean), (layer._variance, variance)):
            running.lerp_(current.astype(running.dtype), 1 - layer._momentum)
    gain = (variance + layer._epsilon).rsqrt() * layer.weight.astype(x.dtype)
    return centred * gain + layer.bias.astype(x.dtype)


@fix.around("paddle.nn.SyncBatchNorm.__init__")
def _init(original: Callable[..., None], layer: Any, *args: Any, **kwargs: Any) -> None:
    """Has `to_static` run the layer eagerly, between two graphs."""
    original(layer, *args, **kwargs)
    if paddle.distributed.get_world_size() > 1 and runs_on_device(layer._mean):
        from paddle.jit.sot.utils.paddle_api_config import add_break_graph_layer_class

        add_break_graph_layer_class(type(layer))


@fix.around("paddle.nn.SyncBatchNorm.forward")
def _forward(original: Callable[..., Any], layer: Any, x: Any) -> Any:
    if not (layer.training and paddle.distributed.get_world_size() > 1 and runs_on_device(x)):
        return original(layer, x)
    if not paddle.in_dynamic_mode():
        raise NotImplementedError(
            "SyncBatchNorm: Paddle cannot run a collective in a static graph on this device, so "
            "the ranks cannot share their statistics. Train in eager mode, or use to_static "
            "without full_graph=True"
        )
    layer._check_data_format()
    channels = 1 if layer._data_format == "NCHW" else -1
    wide = x if x.dtype == paddle.float64 else x.astype("float32")
    with paddle.amp.auto_cast(enable=False):
        out = _normalized(layer, wide.moveaxis(channels, -1))
    return out.moveaxis(-1, channels).astype(x.dtype)


@fix.probe
def _is_needed() -> bool:
    """Paddle's layer calls the kernel alone, and gives it no group of ranks."""
    return not mentions(paddle.nn.SyncBatchNorm.forward, "all_reduce")
