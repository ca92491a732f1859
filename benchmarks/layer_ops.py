"""Norms, pooling and convolutions, forward and backward, in both memory orders."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import paddle
import torch

from benchmarks.harness import Case, Pair, uniform

CHANNELS = 128
IMAGES = (64, CHANNELS, 56, 56)
SEQUENCES, TAPS = (64, 512, 1000), 31  # as in a Conformer
ROWS = (32768, 1024)
ORDERS = {"float32 channels first": "float32", "bfloat16 channels last": "bfloat16"}

# Takes a framework's `nn.functional`, the input and the parameters.
Layer = Callable[..., Any]
VECTOR = (CHANNELS,)
IMAGE_LAYERS: dict[str, tuple[Layer, list[tuple[int, ...]]]] = {
    "batch norm": (lambda f, x, *rest: f.batch_norm(x, *rest, training=True), [VECTOR] * 4),
    "group norm": (lambda f, x, w, b: f.group_norm(x, 32, weight=w, bias=b), [VECTOR] * 2),
    "max pool": (lambda f, x: f.max_pool2d(x, 3, 2, 1), []),
    "average pool": (lambda f, x: f.avg_pool2d(x, 2), []),
    "adaptive pool to 6": (lambda f, x: f.adaptive_avg_pool2d(x, 6), []),
    "global pool": (lambda f, x: f.adaptive_avg_pool2d(x, 1), []),
    "conv 3x3": (lambda f, x, w: f.conv2d(x, w, padding=1), [(CHANNELS, CHANNELS, 3, 3)]),
    "depthwise conv 3x3": (
        lambda f, x, w: f.conv2d(x, w, padding=1, groups=CHANNELS),
        [(CHANNELS, 1, 3, 3)],
    ),
}


class OwnGradient(paddle.autograd.PyLayer):
    """Hands back its input as the gradient. Paddle would copy one that is passed to `grad`."""

    @staticmethod
    def forward(context: Any, out: Any) -> Any:
        context.gradient = out.detach()
        return paddle.empty([])

    @staticmethod
    def backward(context: Any, _: Any) -> Any:
        return context.gradient


def _channels_last(images: Pair) -> Pair:
    ours = images.ours.transpose([0, 2, 3, 1]).contiguous().transpose([0, 3, 1, 2])
    return Pair(ours, images.theirs.contiguous(memory_format=torch.channels_last))


def _tracked(values: Pair) -> Pair:
    ours = values.ours.detach()
    ours.stop_gradient = False
    return Pair(ours, values.theirs.detach().requires_grad_())


def _both_ways(name: str, layer: Layer, x: Pair, parameters: list[Pair]) -> Case:
    """The last two parameters are learnt. The output serves as its own gradient."""
    operands = [_tracked(x), *parameters[:-2], *map(_tracked, parameters[-2:])]

    def ours() -> Any:
        tensors = [operand.ours for operand in operands]
        out = layer(paddle.nn.functional, *tensors)
        paddle.grad(OwnGradient.apply(out), [t for t in tensors if not t.stop_gradient])
        return out

    def theirs() -> Any:
        tensors = [operand.theirs for operand in operands]
        out = layer(torch.nn.functional, *tensors)
        torch.autograd.grad(out, [t for t in tensors if t.requires_grad], out.detach())
        return out

    return Case(name, ours, theirs)


def cases() -> Iterator[Case]:
    for order, dtype in ORDERS.items():
        images = uniform(IMAGES, dtype, -1, 2)
        images = _channels_last(images) if order.endswith("last") else images
        for name, (layer, shapes) in IMAGE_LAYERS.items():
            own_dtype = "float32" if name == "batch norm" else dtype
            parameters = [uniform(shape, own_dtype, 0.5, 1) for shape in shapes]
            yield _both_ways(f"{name} {order}", layer, images, parameters)
        yield _both_ways(
            f"depthwise conv of sequences {dtype}",
            lambda f, x, w: f.conv1d(x, w, padding=TAPS // 2, groups=SEQUENCES[1]),
            uniform(SEQUENCES, dtype, -1, 2),
            [uniform((SEQUENCES[1], 1, TAPS), dtype, 0.5, 1)],
        )
        yield _both_ways(
            f"layer norm {dtype}",
            lambda f, x, w, b: f.layer_norm(x, ROWS[1:], w, b),
            uniform(ROWS, dtype, -1, 2),
            [uniform(ROWS[1:], dtype, 0.5, 1) for _ in range(2)],
        )
