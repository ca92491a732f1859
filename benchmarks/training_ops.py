"""Losses with their gradients, and optimizers' steps over a transformer's parameters."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import paddle
import torch

from benchmarks.harness import Case, Pair, pair, uniform

OURS, THEIRS = paddle.nn.functional, torch.nn.functional
LAYER_SHAPES = [(768, 2304), (768, 768), (768, 3072), (3072, 768), *[(768,)] * 8]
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


def _loss(name: str, x: Pair, ours: Callable[[Any], Any], theirs: Callable[[Any], Any]) -> Case:
    return Case(
        f"{name}, with backward",
        lambda: paddle.grad(ours(x.ours), x.ours),
        lambda: torch.autograd.grad(theirs(x.theirs), x.theirs),
    )


def _ctc(frames: int, batch: int, classes: int, length: int) -> Case:
    labels = pair(torch.randint(1, classes, (batch, length), device="cuda", dtype=torch.int32))
    counts = [pair(torch.full((batch,), each, device="cuda")) for each in (frames, length)]
    # PyTorch reads the lengths on the host, and is faster if they are there already.
    host_counts = [count.theirs.cpu() for count in counts]
    return _loss(
        f"CTC, {frames} x {batch} x {classes}",
        uniform((frames, batch, classes), "float32", -2, 2, grad=True),
        lambda x: OURS.ctc_loss(x, labels.ours, *(count.ours for count in counts)),
        lambda x: THEIRS.ctc_loss(x.log_softmax(2), labels.theirs, *host_counts),
    )


def _against_labels(name: str) -> Case:
    labels = uniform((8192, 4096), "float32", 0, 1)
    return _loss(
        name,
        uniform((8192, 4096), "float32", 0.01, 0.99, grad=True),
        lambda x: getattr(OURS, name)(x, labels.ours),
        lambda x: getattr(THEIRS, name)(x, labels.theirs),
    )


def _optimizer(name: str, their_name: str, settings: dict[str, Any]) -> Case:
    ours, theirs = [], []
    for shape in LAYER_SHAPES * 12:
        theirs.append(torch.zeros(shape, device="cuda", requires_grad=True))
        ours.append(paddle.base.framework.EagerParamBase.from_tensor(paddle.zeros(shape)))
        theirs[-1].grad, ours[-1].grad = torch.ones(shape, device="cuda"), paddle.ones(shape)

    def stepping(optimizer: Any, first: Any) -> Callable[[], Any]:
        return lambda: (optimizer.step(), first)[1]

    return Case(
        f"{name}, {len(ours)} parameters",
        stepping(getattr(paddle.optimizer, name)(0.01, parameters=ours), ours[0]),
        stepping(getattr(torch.optim, their_name)(theirs, 0.01, **settings), theirs[0]),
    )


def cases() -> Iterator[Case]:
    yield _ctc(80, 256, 6625, 25)
    yield _ctc(1000, 32, 29, 200)
    for name in ("binary_cross_entropy", "binary_cross_entropy_with_logits", "smooth_l1_loss"):
        yield _against_labels(name)
    for optimizer in OPTIMIZERS:
        yield _optimizer(*optimizer)
