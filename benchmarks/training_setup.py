"""What the two frameworks' training steps share: sizes, data and optimizer settings."""

from __future__ import annotations

import dataclasses
from typing import Any, Protocol

import numpy as np

Array = np.ndarray[Any, Any]


@dataclasses.dataclass(frozen=True)
class ResNetSetup:
    """ResNet-50 on NCHW images, with momentum."""

    name: str
    batch: int = 128
    side: int = 224
    classes: int = 1000
    rate: float = 0.001
    momentum: float = 0.9
    weight_decay: float = 1e-4

    def data(self) -> tuple[Array, Array]:
        rng = np.random.default_rng(0)
        images = rng.standard_normal((self.batch, 3, self.side, self.side), np.float32)
        return images, rng.integers(self.classes, size=self.batch)


@dataclasses.dataclass(frozen=True)
class TransformerSetup:
    """Pre-norm layers without dropout, a loss at every position, and AdamW."""

    name: str
    batch: int
    length: int
    vocabulary: int
    causal: bool
    layers: int = 12
    width: int = 768
    heads: int = 12
    rate: float = 1e-4
    weight_decay: float = 0.01

    def tiny(self) -> TransformerSetup:
        return dataclasses.replace(
            self, batch=2, length=8, vocabulary=40, layers=1, width=32, heads=2
        )

    def data(self) -> tuple[Array, Array]:
        shape = (2, self.batch, self.length)
        tokens, labels = np.random.default_rng(0).integers(self.vocabulary, size=shape)
        return tokens, labels.reshape(-1)


Setup = ResNetSetup | TransformerSetup

SETUPS: tuple[Setup, ...] = (
    TransformerSetup("encoder 64 x 128", batch=64, length=128, vocabulary=30528, causal=False),
    TransformerSetup("decoder 8 x 1024", batch=8, length=1024, vocabulary=50304, causal=True),
    ResNetSetup("ResNet-50"),
)


class Trainer(Protocol):
    """One framework's model, optimizer and batch."""

    def step(self) -> Any:
        """Returns the loss, without waiting for the device."""

    def synchronize(self) -> None: ...

    def reset_peak_bytes(self) -> None: ...

    def peak_bytes(self) -> int: ...
