"""Resizing, sampling, detection and recurrent layers, at the sizes of vision and OCR models."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import paddle
import torch
import torchvision

from benchmarks.ops.case import DEVICE, Case, Pair, pair, uniform


def sampling(batch: int, channels: int, side: int, dtype: str) -> tuple[Case, Case]:
    """A slight turn and some jitter, as in optical flow."""
    turn = torch.tensor([[0.98, 0.1, 0], [-0.1, 0.98, 0]], device=DEVICE).expand(batch, 2, 3)
    grid = torch.nn.functional.affine_grid(turn, [batch, 1, side, side], align_corners=False)
    warp = pair((grid + torch.randn_like(grid) / side).to(getattr(torch, dtype)))
    return Case(
        f"grid_sample {channels} x {side} x {side} {dtype}",
        lambda api, x, grid: api.nn.functional.grid_sample(x, grid, align_corners=False),
        [uniform((batch, channels, side, side), dtype, 0, 1), warp],
    ).and_backward(0, 1)


def resizing(mode: str, factor: int, shape: tuple[int, ...], dtype: str) -> tuple[Case, Case]:
    return Case(
        f"{mode} x {factor} {dtype}",
        lambda api, x: api.nn.functional.interpolate(x, scale_factor=factor, mode=mode),
        [uniform(shape, dtype, 0, 1)],
    ).and_backward(0)


def boxes(count: int) -> Pair:
    """Of 20 to 220 pixels a side. Whole numbers give both frameworks the same overlaps."""
    corners = 600 * torch.rand(count, 2, device=DEVICE)
    return pair(torch.cat([corners, corners + 20 + 200 * torch.rand_like(corners)], 1).round())


def suppression(count: int) -> Case:
    return Case(
        f"nms of {count} boxes",
        lambda _, boxes, scores: paddle.vision.ops.nms(boxes, 0.5, scores),
        [boxes(count), pair(torch.randperm(count, device=DEVICE).float())],
        their_op=lambda _, boxes, scores: torchvision.ops.nms(boxes, scores, 0.5),
        compiles=False,
    )


def region_pooling(name: str, **options: Any) -> tuple[Case, Case]:
    images, per_image = 2, 512
    regions, counts = boxes(images * per_image), paddle.full([images], per_image, "int32")
    owners = torch.arange(images, device=DEVICE).repeat_interleave(per_image)
    numbered = torch.cat([owners[:, None], regions.theirs], 1)
    return Case(
        name,
        lambda _, x: getattr(paddle.vision.ops, name)(x, regions.ours, counts, 7, 0.25, **options),
        [uniform((images, 256, 200, 200), "float32", 0, 1)],
        their_op=lambda _, x: getattr(torchvision.ops, name)(x, numbered, 7, 0.25, **options),
        compiles=False,
    ).and_backward(0)


def deformation() -> tuple[Case, Case]:
    shapes = (8, 128, 64, 64), (8, 18, 64, 64), (128, 128, 3, 3)
    return Case(
        "deform_conv2d",
        lambda _, *operands: paddle.vision.ops.deform_conv2d(*operands, padding=1),
        [uniform(shape, "float32", -2, 2) for shape in shapes],
        their_op=lambda _, *operands: torchvision.ops.deform_conv2d(*operands, padding=1),
        compiles=False,
    ).and_backward(0, 1, 2)


def recurrent(kind: str) -> Case:
    theirs = getattr(torch.nn, kind)(512, 256, 2, bidirectional=True).to(DEVICE)
    ours = getattr(paddle.nn, kind)(512, 256, 2, "bidirect", time_major=True)
    weights = [Pair(getattr(ours, name), weight) for name, weight in theirs.named_parameters()]
    for weight in weights:
        weight.ours.set_value(weight.theirs.detach().cpu().numpy())
    return Case(
        f"{kind} 80 steps",
        lambda _, x, *weights: ours(x)[0],
        [uniform((80, 64, 512), "float32", -1, 1), *weights],
        learnt=range(1 + len(weights)),
        their_op=lambda _, x, *weights: theirs(x)[0],
        compiles=False,
    )


def cases() -> Iterator[Case]:
    for dtype in ("float32", "float16"):
        yield from sampling(32, 64, 128, dtype)
        yield from sampling(32, 3, 512, dtype)
        yield from resizing("nearest", 2, (8, 256, 64, 64), dtype)
        yield from resizing("bilinear", 2, (8, 256, 64, 64), dtype)
        yield from resizing("bilinear", 8, (4, 19, 64, 128), dtype)
    yield from map(suppression, (1000, 20000))
    yield from region_pooling("roi_align", aligned=True)
    yield from region_pooling("roi_pool")
    yield from deformation()
    yield from map(recurrent, ("LSTM", "GRU"))
