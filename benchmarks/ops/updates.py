"""Losses with their gradients, and optimizers' steps over a transformer's parameters."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import paddle
import torch

from benchmarks.ops.case import DEVICE, Case, Pair, pair, uniform

LAYER_SHAPES = [(768, 2304), (768, 768), (768, 3072), (3072, 768), *[(768,)] * 8]
LAYERS = 12
# Paddle's name, PyTorch's, and the settings that make PyTorch's rule the same and its fastest.
OPTIMIZERS: list[tuple[str, str, dict[str, Any]]] = [
    ("SGD", "SGD", {"fused": True}),
    ("Momentum", "SGD", {"momentum": 0.9, "fused": True}),
    ("AdamW", "AdamW", {"fused": True}),
    ("Adagrad", "Adagrad", {"eps": 1e-6}),
    ("Adadelta", "Adadelta", {"rho": 0.95}),
    ("RMSProp", "RMSprop", {"alpha": 0.95}),
    ("Adamax", "Adamax", {}),
    ("RAdam", "RAdam", {}),
    ("NAdam", "NAdam", {}),
]


def ctc(frames: int, batch: int, classes: int, length: int) -> Case:
    labels = pair(torch.randint(1, classes, (batch, length), device=DEVICE, dtype=torch.int32))
    counts = [pair(torch.full((batch,), each, device=DEVICE)) for each in (frames, length)]
    # PyTorch reads the lengths on the host, and is faster if they are there already.
    on_host = [count.theirs.cpu() for count in counts]
    return Case(
        f"CTC {frames} x {batch} x {classes}",
        lambda paddle, *operands: paddle.nn.functional.ctc_loss(*operands),
        [uniform((frames, batch, classes), "float32", -2, 2), labels, *counts],
        learnt=[0],
        their_op=lambda torch, x, labels, *_: torch.nn.functional.ctc_loss(
            x.log_softmax(2), labels, *on_host
        ),
        compiles=False,
    )


def loss(name: str, operands: list[Pair]) -> Case:
    return Case(name, lambda api, *xs: getattr(api.nn.functional, name)(*xs), operands, learnt=[0])


def optimizer(name: str, their_name: str, settings: dict[str, Any], gradients: list[Pair]) -> Case:
    ours = [paddle.nn.Parameter(paddle.zeros_like(each.ours)) for each in gradients]
    theirs = [torch.nn.Parameter(torch.zeros_like(each.theirs)) for each in gradients]
    for mine, other, gradient in zip(ours, theirs, gradients, strict=True):
        mine.grad, other.grad = gradient.ours, gradient.theirs
    our_rule = getattr(paddle.optimizer, name)(0.01, parameters=ours)
    their_rule = getattr(torch.optim, their_name)(theirs, 0.01, **settings)
    return Case(
        f"{name}, {len(ours)} parameters",
        lambda _: (our_rule.step(), ours[0])[1],
        [],
        their_op=lambda _: (their_rule.step(), theirs[0])[1],
        compiles=False,
    )


def cases() -> Iterator[Case]:
    yield ctc(80, 256, 6625, 25)
    yield ctc(1000, 32, 29, 200)
    operands = [uniform((8192, 4096), "float32", 0.01, 0.99) for _ in range(2)]
    for name in ("binary_cross_entropy", "binary_cross_entropy_with_logits", "smooth_l1_loss"):
        yield loss(name, operands)
    gradients = [uniform(shape, "float32", 0.5, 1) for shape in LAYER_SHAPES * LAYERS]
    for rule in OPTIMIZERS:
        yield optimizer(*rule, gradients)
