"""Transformers whose attention is two products and a softmax."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.frameworks import Framework
from benchmarks.models import ImageModel, TextModel, embedding, feed_forward

PATCH, WINDOW = 16, 7


def _attend(
    framework: Framework,
    q: Any,
    k: Any,
    v: Any,
    mask: Callable[[Any], Any] | None = None,
    dropout: Any = None,
) -> Any:
    """From [batch, head, position, width] to [batch, position, all widths]."""
    scores = q @ k.permute(0, 1, 3, 2) * q.shape[-1] ** -0.5
    weights = framework.api.nn.functional.softmax(scores if mask is None else mask(scores), -1)
    weights = weights if dropout is None else dropout(weights)
    return (weights @ v).permute(0, 2, 1, 3).flatten(2)


def _by_head(x: Any, width: int) -> Any:
    return x.reshape([*x.shape[:2], -1, width]).permute(0, 2, 1, 3)


def _three_by_head(x: Any, width: int) -> list[Any]:
    qkv = x.reshape([*x.shape[:2], 3, -1, width]).permute(2, 0, 3, 1, 4)
    return [qkv[0], qkv[1], qkv[2]]


def _block(framework: Framework, width: int, mixing: Any, norm: Any = None) -> Any:
    nn = framework.api.nn
    norm = norm or nn.LayerNorm

    class Block(nn.Module):  # type: ignore[name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.norm, self.mixing, self.merge = norm(width), mixing, framework.linear(width, width)
            self.feed = nn.Sequential(norm(width), *feed_forward(framework, width))

        def forward(self, x: Any, *more: Any) -> Any:
            x = x + self.merge(self.mixing(self.norm(x), *more))
            return x + self.feed(x)

    return Block()


def _language_model(framework: Framework, model: TextModel, blocks: list[Any]) -> Any:
    nn, head = framework.api.nn, framework.linear(model.width, model.vocabulary, bias=False)
    last = nn.LayerNorm(model.width), nn.Flatten(0, 1), head
    return nn.Sequential(embedding(framework, model), *blocks, *last)


@dataclass(frozen=True)
class ViT(ImageModel):
    width: int = 384
    layers: int = 6

    def network(self, framework: Framework) -> Any:
        api, nn, width, model = framework.api, framework.api.nn, self.width, self

        class Attention(nn.Module):  # type: ignore[name-defined]
            def __init__(self) -> None:
                super().__init__()
                self.qkv = framework.linear(width, 3 * width)

            def forward(self, x: Any) -> Any:
                return _attend(framework, *_three_by_head(self.qkv(x), 64))

        class Network(nn.Module):  # type: ignore[name-defined]
            def __init__(self) -> None:
                super().__init__()
                self.first = nn.Parameter(api.zeros([1, 1, width]))
                self.positions = nn.Parameter(api.zeros([1, (model.side // PATCH) ** 2 + 1, width]))
                self.patches = nn.Conv2d(3, width, PATCH, PATCH)
                blocks = (_block(framework, width, Attention()) for _ in range(model.layers))
                self.blocks = nn.Sequential(*blocks, nn.LayerNorm(width))
                self.head = framework.linear(width, model.classes)

            def forward(self, images: Any) -> Any:
                x = self.patches(images).flatten(2).permute(0, 2, 1)
                first = self.first.expand([x.shape[0], -1, -1]).to(x.dtype)
                return self.head(self.blocks(api.concat([first, x], 1) + self.positions)[:, 0])

        return Network()


@dataclass(frozen=True)
class Swin(ImageModel):
    """Each stage has two blocks, and shifts the windows of its second."""

    widths: tuple[int, ...] = (96, 192, 384)

    def network(self, framework: Framework) -> Any:
        api, nn, area = framework.api, framework.api.nn, WINDOW**2
        offsets = np.subtract.outer(
            *[np.arange(area) // WINDOW * (WINDOW - 1) + np.arange(area)] * 2
        )

        class Attention(nn.Module):  # type: ignore[name-defined]
            def __init__(self, width: int, shift: int) -> None:
                super().__init__()
                self.shift, self.qkv = shift, framework.linear(width, 3 * width)
                self.biases = nn.Embedding(2 * int(offsets.max()) + 1, width // 32)
                self.register_buffer("offsets", framework.tensor(offsets + offsets.max()))

            def forward(self, x: Any) -> Any:
                across, width = x.shape[1] // WINDOW, x.shape[3]
                x = api.roll(x, (-self.shift, -self.shift), (1, 2)) if self.shift else x
                x = x.reshape([-1, across, WINDOW, across, WINDOW, width]).permute(0, 1, 3, 2, 4, 5)
                qkv = _three_by_head(self.qkv(x.reshape([-1, area, width])), 32)
                bias = self.biases(self.offsets).permute(2, 0, 1).unsqueeze(0)
                x = _attend(framework, qkv[0], qkv[1], qkv[2], lambda scores: scores + bias)
                x = x.reshape([-1, across, across, WINDOW, WINDOW, width]).permute(0, 1, 3, 2, 4, 5)
                x = x.reshape([-1, across * WINDOW, across * WINDOW, width])
                return api.roll(x, (self.shift, self.shift), (1, 2)) if self.shift else x

        def merged(x: Any) -> Any:
            return api.concat([x[:, i::2, j::2] for i in (0, 1) for j in (0, 1)], -1)

        first, last = self.widths[0], self.widths[-1]
        layers = [nn.Conv2d(3, first, 4, 4), framework.layer(lambda x: x.permute(0, 2, 3, 1))]
        for width in self.widths:
            layers += [] if width == first else [framework.layer(merged)]
            layers += [nn.LayerNorm(width if width == first else 2 * width)]
            layers += [] if width == first else [framework.linear(2 * width, width, bias=False)]
            layers += [_block(framework, width, Attention(width, shift)) for shift in (0, 3)]
        layers += [nn.LayerNorm(last), framework.layer(lambda x: x.mean([1, 2]))]
        return nn.Sequential(*layers, framework.linear(last, self.classes))


@dataclass(frozen=True)
class PlainDecoder(TextModel):
    def network(self, framework: Framework) -> Any:
        nn, width, head_width = framework.api.nn, self.width, self.head_width
        mask = np.triu(np.full((self.length, self.length), -1e4, np.float32), 1)

        class Attention(nn.Module):  # type: ignore[name-defined]
            def __init__(self) -> None:
                super().__init__()
                self.qkv = framework.linear(width, 3 * width)
                self.register_buffer("mask", framework.tensor(mask))

            def forward(self, x: Any) -> Any:
                q, k, v = [_by_head(each, head_width) for each in self.qkv(x).chunk(3, -1)]
                return _attend(framework, q, k, v, lambda scores: scores + self.mask)

        blocks = [_block(framework, width, Attention()) for _ in range(self.layers)]
        return _language_model(framework, self, blocks)


@dataclass(frozen=True)
class GroupedDecoder(TextModel):
    """Four heads share their keys. Its norms and its smoothed loss are in plain ops too."""

    def loss(self, framework: Framework, network: Any, inputs: Any, labels: Any) -> Any:
        functional = framework.api.nn.functional
        logarithms = functional.log_softmax(network(inputs).float(), -1)
        return 0.9 * functional.nll_loss(logarithms, labels) - 0.1 * logarithms.mean()

    def network(self, framework: Framework) -> Any:
        api, nn, width, head_width = framework.api, framework.api.nn, self.width, self.head_width
        seen = np.tri(self.length, dtype=np.float32)

        class Norm(nn.Module):  # type: ignore[name-defined]
            def __init__(self, width: int) -> None:
                super().__init__()
                self.weight, self.bias = (nn.Parameter(api.ones([width])) for _ in range(2))

            def forward(self, x: Any) -> Any:
                deviation = api.sqrt(x.var(-1, unbiased=False, keepdim=True) + 1e-5)
                return (x - x.mean(-1, keepdim=True)) / deviation * self.weight + self.bias

        def repeated(x: Any) -> Any:
            batch, heads, *rest = (x := _by_head(x, head_width)).shape
            return x.unsqueeze(2).expand([batch, heads, 4, *rest]).flatten(1, 2)

        class Attention(nn.Module):  # type: ignore[name-defined]
            def __init__(self) -> None:
                super().__init__()
                self.q, self.k, self.v = (framework.linear(width, width // n) for n in (1, 4, 4))
                self.register_buffer("seen", framework.tensor(seen))

            def forward(self, x: Any) -> Any:
                q, k, v = _by_head(self.q(x), head_width), repeated(self.k(x)), repeated(self.v(x))
                return _attend(framework, q, k, v, lambda s: s.masked_fill(self.seen == 0, -np.inf))

        blocks = [_block(framework, width, Attention(), Norm) for _ in range(self.layers)]
        return _language_model(framework, self, blocks)


@dataclass(frozen=True)
class RelativeEncoder(TextModel):
    """As in T5, all layers add one learnt bias to their scores, and drop some weights."""

    dropout: float = 0.1

    def network(self, framework: Framework) -> Any:
        nn, width, model, positions = framework.api.nn, self.width, self, np.arange(self.length)
        buckets = np.clip(np.subtract.outer(positions, positions) // 4 + 16, 0, 31)

        class Attention(nn.Module):  # type: ignore[name-defined]
            def __init__(self) -> None:
                super().__init__()
                self.q, self.k, self.v = (framework.linear(width, width, False) for _ in "qkv")
                self.dropout = nn.Dropout(model.dropout)

            def forward(self, x: Any, bias: Any) -> Any:
                q, k, v = [_by_head(part(x), model.head_width) for part in (self.q, self.k, self.v)]
                return _attend(framework, q, k, v, lambda scores: scores + bias, self.dropout)

        class Blocks(nn.Module):  # type: ignore[name-defined]
            def __init__(self) -> None:
                super().__init__()
                self.biases = nn.Embedding(32, width // model.head_width)
                self.register_buffer("buckets", framework.tensor(buckets))
                blocks = [_block(framework, width, Attention()) for _ in range(model.layers)]
                self.blocks = nn.ModuleList(blocks)

            def forward(self, x: Any) -> Any:
                bias = self.biases(self.buckets).permute(2, 0, 1).unsqueeze(0)
                for block in self.blocks:
                    x = block(x, bias)
                return x

        return _language_model(framework, self, [Blocks()])
