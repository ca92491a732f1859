"""Norms, pooling and convolutions, forward and backward, in both memory orders."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import paddle
import torch

from benchmarks.ops.case import Case, Pair, uniform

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


def channels_last(images: Pair) -> Pair:
    """Paddle has no way to ask for that order. Ours is what a half-precision convolution leaves."""
    identity = paddle.eye(CHANNELS)[:, :, None, None].astype(images.ours.dtype)
    return Pair(
        paddle.nn.functional.conv2d(images.ours, identity),
        images.theirs.contiguous(memory_format=torch.channels_last),
    )


def case(name: str, layer: Layer, x: Pair, parameters: list[Pair]) -> Case:
    """The input and the last two parameters get gradients."""
    learnt = [0, *range(1, 1 + len(parameters))[-2:]]
    return Case(
        name, lambda api, *rest: layer(api.nn.functional, *rest), [x, *parameters], 0, learnt
    )


def cases() -> Iterator[Case]:
    for order, dtype in ORDERS.items():
        images = uniform(IMAGES, dtype, -1, 2)
        images = channels_last(images) if order.endswith("last") else images
        for name, (layer, shapes) in IMAGE_LAYERS.items():
            own_dtype = "float32" if name == "batch norm" else dtype
            reach = (-0.05, 0.05) if "conv" in name else (0.5, 1)
            parameters = [uniform(shape, own_dtype, *reach) for shape in shapes]
            yield case(f"{name} {order}", layer, images, parameters)
        yield case(
            f"depthwise conv of sequences {dtype}",
            lambda f, x, w: f.conv1d(x, w, padding=TAPS // 2, groups=SEQUENCES[1]),
            uniform(SEQUENCES, dtype, -1, 2),
            [uniform((SEQUENCES[1], 1, TAPS), dtype, -0.2, 0.2)],
        )
        yield case(
            f"layer norm {dtype}",
            lambda f, x, w, b: f.layer_norm(x, ROWS[1:], w, b),
            uniform(ROWS, dtype, -1, 2),
            [uniform(ROWS[1:], dtype, 0.5, 1) for _ in range(2)],
        )
