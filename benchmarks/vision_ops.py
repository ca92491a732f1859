"""Resizing, sampling, detection and recurrent layers, at the sizes of vision and OCR models."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import paddle
import torch

from benchmarks.harness import Case, Pair, pair, uniform
from benchmarks.layer_ops import OwnGradient

# Takes a framework's nn.functional and then the tensors.
Op = Callable[..., Any]


def both_ways(name: str, op: Op, *inputs: Pair) -> Iterator[Case]:
    """The op, and then the op with its gradients. The output serves as its own gradient."""
    ours, theirs = [each.ours for each in inputs], [each.theirs for each in inputs]

    def our_result() -> Any:
        return op(paddle.nn.functional, *ours)

    def their_result() -> Any:
        return op(torch.nn.functional, *theirs)

    def our_step() -> Any:
        out = our_result()
        return paddle.grad(OwnGradient.apply(out), ours)

    def their_step() -> Any:
        out = their_result()
        return torch.autograd.grad(out, theirs, out.detach())

    def exact_step() -> Any:
        wide = [each.detach().float().requires_grad_() for each in theirs]
        out = op(torch.nn.functional, *wide)
        return torch.autograd.grad(out, wide, out.detach())

    yield Case(
        name, our_result, their_result, sum(each.nbytes for each in (*inputs, their_result()))
    )
    # PyTorch sums these gradients in half precision.
    yield Case(f"{name}, with backward", our_step, their_step, expected=exact_step)


def warp(batch: int, side: int, dtype: str) -> Pair:
    """A slight turn and some jitter, as in optical flow."""
    turn = torch.tensor([[0.98, 0.1, 0], [-0.1, 0.98, 0]], device="cuda").expand(batch, 2, 3)
    grid = torch.nn.functional.affine_grid(turn, [batch, 1, side, side], align_corners=False)
    return pair((grid + torch.randn_like(grid) / side).to(getattr(torch, dtype)), grad=True)


def sampling(dtype: str) -> Iterator[Case]:
    for batch, channels, side in ((32, 64, 128), (32, 3, 512)):
        yield from both_ways(
            f"grid_sample {channels} x {side} x {side} {dtype}",
            lambda functional, x, grid: functional.grid_sample(x, grid, align_corners=False),
            uniform((batch, channels, side, side), dtype, 0, 1, grad=True),
            warp(batch, side, dtype),
        )


def resizing(mode: str, factor: int, shape: tuple[int, ...], dtype: str) -> Iterator[Case]:
    return both_ways(
        f"{mode} x {factor} {dtype}",
        lambda functional, x: functional.interpolate(x, scale_factor=factor, mode=mode),
        uniform(shape, dtype, 0, 1, grad=True),
    )


def detection_ops(functional: Any) -> Any:
    """Those of the framework that `functional` belongs to."""
    if functional is paddle.nn.functional:
        return paddle.vision.ops
    import torchvision  # it takes seconds, which the other suites are spared

    return torchvision.ops


def boxes(count: int) -> Pair:
    """Of 20 to 220 pixels a side. Whole numbers give both frameworks the same overlaps."""
    corners = 600 * torch.rand(count, 2, device="cuda")
    return pair(torch.cat([corners, corners + 20 + 200 * torch.rand_like(corners)], 1).round())


def suppression(count: int) -> Case:
    candidates, scores = boxes(count), pair(torch.randperm(count, device="cuda").float())
    their_nms = detection_ops(torch.nn.functional).nms
    return Case(
        f"nms of {count} boxes",
        lambda: paddle.vision.ops.nms(candidates.ours, 0.5, scores.ours),
        lambda: their_nms(candidates.theirs, scores.theirs, 0.5),
    )


def region_pooling(name: str, **options: Any) -> Iterator[Case]:
    images, per_image = 2, 512
    regions, counts = boxes(images * per_image), paddle.full([images], per_image, "int32")
    owners = torch.arange(images, device="cuda").repeat_interleave(per_image)
    numbered = torch.cat([owners[:, None], regions.theirs], 1)

    def pool(functional: Any, x: Any) -> Any:
        where = (regions.ours, counts) if functional is paddle.nn.functional else (numbered,)
        return getattr(detection_ops(functional), name)(x, *where, 7, 0.25, **options)

    return both_ways(name, pool, uniform((images, 256, 200, 200), "float32", 0, 1, grad=True))


def deformation() -> Iterator[Case]:
    def convolve(functional: Any, *operands: Any) -> Any:
        return detection_ops(functional).deform_conv2d(*operands, padding=1)

    shapes = (8, 128, 64, 64), (8, 18, 64, 64), (128, 128, 3, 3)
    operands = (uniform(shape, "float32", -2, 2, grad=True) for shape in shapes)
    return both_ways("deform_conv2d", convolve, *operands)


def recurrent(kind: str) -> Iterator[Case]:
    theirs = getattr(torch.nn, kind)(512, 256, 2, bidirectional=True).cuda()
    ours = getattr(paddle.nn, kind)(512, 256, 2, "bidirect", time_major=True)
    for name, parameter in theirs.named_parameters():
        getattr(ours, name).set_value(parameter.detach().cpu().numpy())
    x = uniform((80, 64, 512), "float32", -1, 1, grad=True)
    yield Case(
        f"{kind} 80 steps, with backward",
        lambda: paddle.grad(ours(x.ours)[0].sum(), [x.ours, *ours.parameters()]),
        lambda: torch.autograd.grad(theirs(x.theirs)[0].sum(), [x.theirs, *theirs.parameters()]),
    )


def cases() -> Iterator[Case]:
    for dtype in ("float32", "float16"):
        yield from sampling(dtype)
        yield from resizing("nearest", 2, (8, 256, 64, 64), dtype)
        yield from resizing("bilinear", 2, (8, 256, 64, 64), dtype)
        yield from resizing("bilinear", 8, (4, 19, 64, 128), dtype)
    yield from map(suppression, (1000, 20000))
    yield from region_pooling("roi_align", aligned=True)
    yield from region_pooling("roi_pool")
    yield from deformation()
    for kind in ("LSTM", "GRU"):
        yield from recurrent(kind)
