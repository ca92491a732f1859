"""Depthwise convolutions under autocast, which leaves them in float32.

They read the half-precision input itself, so its float32 copy is neither written nor saved.
"""

from __future__ import annotations

from paddle_nvgpu.compiler.lowering.products import convolution
from paddle_nvgpu.compiler.lowering.site import Unsupported
from paddle_nvgpu.compiler.nodes import HALVES, Node
from paddle_nvgpu.compiler.training.nodes import Task, before_widening
from paddle_nvgpu.compiler.training.rules.site import Results, TrainingSite, rule


def _task(site: TrainingSite, name: str, result: int, dtype: str = "float32") -> Task:
    x, weight = before_widening(site.real(0)), site.real(1)
    if x is None or x.dtype not in HALVES or weight.dtype != "float32":
        raise Unsupported("its own kernel is as fast")
    how = convolution(site, "conv")
    if weight.shape[:2] != (how.groups, 1):
        raise Unsupported("a channel has several filters")
    inputs = [x, weight, site.real(2)] if site.op.name.endswith("_grad") else [x, weight]
    settings = how.channels_last, *how.strides, *how.dilations, *how.padding
    shape = site.source.types[site.op.outputs[result]].shape
    return Task(dtype, shape, inputs, site.op.position, name, settings)


@rule("depthwise_conv2d")
def _forward(site: TrainingSite) -> Results:
    return _task(site, "depthwise", 0)


def _of_input(site: TrainingSite) -> Node:
    """It is stored in the half type if nothing reads more of its digits."""
    users = site.source.users[site.op.outputs[0]]
    read_as = {
        site.source.types[user.outputs[0]].dtype if user.name == "cast" else "float32"
        for user in users
    }
    is_narrowed = len(read_as) == 1 and read_as <= set(HALVES)
    return _task(site, "depthwise_dx", 0, read_as.pop() if is_narrowed else "float32")


@rule("depthwise_conv2d_grad")
def _gradient(site: TrainingSite) -> Results:
    return site.wanted(lambda: _of_input(site), lambda: _task(site, "depthwise_dw", 1))
