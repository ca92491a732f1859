"""The models, each written once for both frameworks, with the same weights and data in both."""

from __future__ import annotations

import abc
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.frameworks import Array, Framework


class Model(abc.ABC):
    @abc.abstractmethod
    def network(self, framework: Framework) -> Any: ...

    @abc.abstractmethod
    def data(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """A batch of inputs, and their labels."""

    def loss(self, framework: Framework, network: Any, inputs: Any, labels: Any) -> Any:
        return framework.api.nn.functional.cross_entropy(network(inputs), labels)

    def batch(self) -> tuple[Array, Array]:
        return self.data(np.random.default_rng(1))

    def build(self, framework: Framework) -> Any:
        network = framework.place(self.network(framework))
        rng = np.random.default_rng(0)
        with framework.api.no_grad():
            for kind, name, parameter in _parameters(network):
                shape = _as_in_pytorch(framework, kind, parameter).shape
                values = _as_in_pytorch(framework, kind, _initial(rng, kind, name, list(shape)))
                parameter[...] = framework.tensor(np.ascontiguousarray(values))
        return network


def _parameters(network: Any) -> Iterator[tuple[str, str, Any]]:
    """Those that are learnt, each after its layer's kind and its own name."""
    for _, layer in network.named_modules():
        for name, parameter in layer.named_parameters("", False):
            if parameter.requires_grad:
                yield type(layer).__name__, name, parameter


def _as_in_pytorch(framework: Framework, kind: str, values: Any) -> Any:
    flips = kind == "Linear" and values.ndim == 2 and framework.transposes_linear
    return values.T if flips else values


def _initial(rng: np.random.Generator, kind: str, name: str, shape: list[int]) -> Array:
    # With a bias of 0, a deep stack of batch norms magnifies rounding until gradients are noise.
    if kind.startswith("BatchNorm") or (kind.endswith("Norm") and name == "weight"):
        return np.ones(shape, np.float32)
    reach = 0.02 if name == "bias" else math.sqrt(3 / math.prod(shape[1:]))
    return (2 * rng.random(shape, np.float32) - 1) * np.float32(reach)


def gradients(framework: Framework, network: Any) -> list[Any]:
    return [_as_in_pytorch(framework, kind, each.grad) for kind, _, each in _parameters(network)]


@dataclass(frozen=True)
class ImageModel(Model):
    size: int  # of the batch
    side: int = 224
    classes: int = 1000

    def data(self, rng: np.random.Generator) -> tuple[Array, Array]:
        images = rng.standard_normal((self.size, 3, self.side, self.side), np.float32)
        return images, rng.integers(self.classes, size=self.size)


@dataclass(frozen=True)
class ImageClassifier(ImageModel):
    """Both frameworks have these architectures under the same names."""

    architecture: str = "resnet50"

    def network(self, framework: Framework) -> Any:
        network = getattr(framework.image_models(), self.architecture)(num_classes=self.classes)
        for _, layer in network.named_modules():
            if isinstance(layer, framework.api.nn.Dropout):
                layer.p = 0.0  # so that the gradients can be compared
        return network


@dataclass(frozen=True)
class TextModel(Model):
    size: int  # of the batch
    length: int
    vocabulary: int
    layers: int = 12
    width: int = 768
    head_width: int = 64

    def data(self, rng: np.random.Generator) -> tuple[Array, Array]:
        tokens, labels = rng.integers(self.vocabulary, size=(2, self.size, self.length))
        return tokens, labels.reshape(-1)


@dataclass(frozen=True)
class Transformer(TextModel):
    """Norms before each branch, and a loss at every position."""

    causal: bool = False

    def network(self, framework: Framework) -> Any:
        nn, width, causal = framework.api.nn, self.width, self.causal
        heads = [self.size, self.length, 3, -1, self.head_width]

        class Block(nn.Module):  # type: ignore[name-defined]
            def __init__(self) -> None:
                super().__init__()
                self.norm = nn.LayerNorm(width)
                self.qkv = framework.linear(width, 3 * width)
                self.merge = framework.linear(width, width)
                self.feed = nn.Sequential(nn.LayerNorm(width), *feed_forward(framework, width))

            def forward(self, x: Any) -> Any:
                q, k, v = self.qkv(self.norm(x)).reshape(heads).unbind(2)
                x = x + self.merge(framework.attention(q, k, v, causal, 0.0).flatten(2))
                return x + self.feed(x)

        return nn.Sequential(
            embedding(framework, self),
            *(Block() for _ in range(self.layers)),
            nn.LayerNorm(width),
            nn.Flatten(0, 1),
            framework.linear(width, self.vocabulary, bias=False),
        )


@dataclass(frozen=True)
class Bert(TextModel):
    """Norms after each branch, dropout, and a class for each text, as in fine-tuning."""

    dropout: float = 0.1
    classes: int = 2

    def network(self, framework: Framework) -> Any:
        nn, width, dropout = framework.api.nn, self.width, self.dropout
        heads = [self.size, self.length, -1, self.head_width]

        class Block(nn.Module):  # type: ignore[name-defined]
            def __init__(self) -> None:
                super().__init__()
                self.q, self.k, self.v = (framework.linear(width, width) for _ in "qkv")
                self.merge = nn.Sequential(framework.linear(width, width), nn.Dropout(dropout))
                self.feed = nn.Sequential(*feed_forward(framework, width), nn.Dropout(dropout))
                self.attention_norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)

            def forward(self, x: Any) -> Any:
                q, k, v = [part(x).reshape(heads) for part in (self.q, self.k, self.v)]
                mixed = framework.attention(q, k, v, False, dropout if self.training else 0.0)
                x = self.attention_norm(x + self.merge(mixed.flatten(2)))
                return self.feed_norm(x + self.feed(x))

        class FirstToken(nn.Module):  # type: ignore[name-defined]
            def forward(self, x: Any) -> Any:
                return x[:, 0]

        return nn.Sequential(
            embedding(framework, self),
            nn.LayerNorm(width),
            nn.Dropout(dropout),
            *(Block() for _ in range(self.layers)),
            FirstToken(),
            framework.linear(width, width),
            nn.Tanh(),
            framework.linear(width, self.classes),
        )

    def data(self, rng: np.random.Generator) -> tuple[Array, Array]:
        # One label for all, so that the gradient stands out from dropout's noise.
        return super().data(rng)[0], np.zeros(self.size, np.int64)


@dataclass(frozen=True)
class Llama(TextModel):
    """Its norm, rotary positions and gated activation are in plain ops, as users write them."""

    inner: int = 2816

    def network(self, framework: Framework) -> Any:
        api, width, inner, half = framework.api, self.width, self.inner, self.head_width // 2
        nn, heads = api.nn, [self.size, self.length, -1, self.head_width]
        angles = np.outer(np.arange(self.length), np.tile(1e4 ** (-np.arange(half) / half), 2))
        turns = [each(angles)[:, None].astype(np.float32) for each in (np.cos, np.sin)]

        class RMSNorm(nn.Module):  # type: ignore[name-defined]
            def __init__(self) -> None:
                super().__init__()
                self.weight = nn.Parameter(api.ones([width]))

            def forward(self, x: Any) -> Any:
                return x * api.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * self.weight

        class Block(nn.Module):  # type: ignore[name-defined]
            def __init__(self) -> None:
                super().__init__()
                self.attention_norm, self.feed_norm = RMSNorm(), RMSNorm()
                self.q, self.k, self.v, self.merge = (
                    framework.linear(width, width, bias=False) for _ in range(4)
                )
                self.gate, self.up = (framework.linear(width, inner, bias=False) for _ in range(2))
                self.down = framework.linear(inner, width, bias=False)
                self.register_buffer("cos", framework.tensor(turns[0]))
                self.register_buffer("sin", framework.tensor(turns[1]))

            def rotated(self, x: Any) -> Any:
                return x * self.cos + api.concat([-x[..., half:], x[..., :half]], -1) * self.sin

            def forward(self, x: Any) -> Any:
                h = self.attention_norm(x)
                q, k, v = [part(h).reshape(heads) for part in (self.q, self.k, self.v)]
                q, k = self.rotated(q).to(v.dtype), self.rotated(k).to(v.dtype)
                x = x + self.merge(framework.attention(q, k, v, True, 0.0).flatten(2))
                h = self.feed_norm(x)
                return x + self.down(nn.functional.silu(self.gate(h)) * self.up(h))

        return nn.Sequential(
            nn.Embedding(self.vocabulary, width),
            *(Block() for _ in range(self.layers)),
            RMSNorm(),
            nn.Flatten(0, 1),
            framework.linear(width, self.vocabulary, bias=False),
        )


@dataclass(frozen=True)
class Poisson(Model):
    """A physics-informed network, whose loss holds its second derivatives in two dimensions."""

    points: int
    layers: int = 5
    width: int = 128

    def network(self, framework: Framework) -> Any:
        nn, widths = framework.api.nn, [2] + [self.width] * (self.layers - 1)
        hidden = [part for n in widths for part in (framework.linear(n, self.width), nn.Tanh())]
        # A last bias would get no gradient.
        return nn.Sequential(*hidden, framework.linear(self.width, 1, bias=False))

    def data(self, rng: np.random.Generator) -> tuple[Array, Array]:
        points = rng.random((self.points, 2), np.float32)
        return points, np.sin(np.pi * points).prod(1)

    def loss(self, framework: Framework, network: Any, inputs: Any, labels: Any) -> Any:
        def derivative(values: Any) -> Any:
            return framework.gradients(values.sum(), [inputs], create_graph=True)[0]

        slopes = derivative(network(inputs))
        laplacian = derivative(slopes[:, 0])[:, 0] + derivative(slopes[:, 1])[:, 1]
        return (laplacian + labels).square().mean()


def embedding(framework: Framework, model: TextModel) -> Any:
    nn = framework.api.nn

    class TokensAndPositions(nn.Module):  # type: ignore[name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.tokens = nn.Embedding(model.vocabulary, model.width)
            self.positions = nn.Embedding(model.length, model.width)

        def forward(self, tokens: Any) -> Any:
            return self.tokens(tokens) + self.positions.weight

    return TokensAndPositions()


def feed_forward(framework: Framework, width: int) -> list[Any]:
    up, down = framework.linear(width, 4 * width), framework.linear(4 * width, width)
    return [up, framework.api.nn.GELU(), down]
