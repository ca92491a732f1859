"""Convolutional networks that are not a plain chain of batch norms."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.frameworks import Array, Framework
from benchmarks.models import ImageModel


def _normed(
    framework: Framework,
    inputs: int,
    outputs: int,
    window: int = 1,
    stride: int = 1,
    groups: int = 1,
    frozen: bool = False,
) -> list[Any]:
    nn = framework.api.nn
    conv = nn.Conv2d(inputs, outputs, window, stride, window // 2, groups=groups, bias=False)
    return [conv, framework.batch_norm(outputs, frozen)]


def _head(framework: Framework, width: int, classes: int) -> list[Any]:
    nn = framework.api.nn
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), framework.linear(width, classes)]


def _doubled(framework: Framework, x: Any) -> Any:
    return framework.api.nn.functional.interpolate(x, scale_factor=2.0, mode="nearest")


@dataclass(frozen=True)
class ImageToImage(ImageModel):
    def data(self, rng: np.random.Generator) -> tuple[Array, Array]:
        return super().data(rng)[0], super().data(rng)[0]

    def loss(self, framework: Framework, network: Any, inputs: Any, labels: Any) -> Any:
        return (network(inputs).float() - labels).square().mean()


@dataclass(frozen=True)
class UNet(ImageToImage):
    """With group norms, as in diffusion models."""

    widths: tuple[int, ...] = (128, 256, 256, 512)

    def network(self, framework: Framework) -> Any:
        api, nn = framework.api, framework.api.nn

        def unit(inputs: int, outputs: int) -> list[Any]:
            return [nn.GroupNorm(32, inputs), nn.SiLU(), nn.Conv2d(inputs, outputs, 3, padding=1)]

        def residual(inputs: int, outputs: int) -> Any:
            skip = nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1)
            body = nn.Sequential(*unit(inputs, outputs), *unit(outputs, outputs))
            return framework.layer(lambda x, skip, body: skip(x) + body(x), skip, body)

        def joined(x: Any, deeper: Any) -> Any:
            return api.concat([x, _doubled(framework, deeper(x)).to(x.dtype)], 1)

        def level(width: int, *rest: int) -> Any:
            if not rest:
                return residual(width, width)
            deeper = nn.Sequential(nn.Conv2d(width, rest[0], 3, 2, 1), level(*rest))
            return nn.Sequential(
                residual(width, width),
                framework.layer(joined, deeper),
                residual(width + rest[0], width),
            )

        first = self.widths[0]
        return nn.Sequential(
            nn.Conv2d(3, first, 3, padding=1), level(*self.widths), *unit(first, 3)
        )


@dataclass(frozen=True)
class Generator(ImageToImage):
    """As in CycleGAN: reflected borders, instance norms and transposed convolutions."""

    width: int = 64

    def network(self, framework: Framework) -> Any:
        nn, norm, width = framework.api.nn, framework.instance_norm, self.width

        def reflecting(inputs: int, outputs: int, window: int) -> list[Any]:
            pad = framework.layer(lambda x: nn.functional.pad(x, [window // 2] * 4, mode="reflect"))
            return [pad, nn.Conv2d(inputs, outputs, window)]

        layers, wide = [*reflecting(3, width, 7), norm(width), nn.ReLU()], 4 * width
        for n in (width, 2 * width):
            layers += [nn.Conv2d(n, 2 * n, 3, 2, 1), norm(2 * n), nn.ReLU()]
        for _ in range(3):
            first, second = ([*reflecting(wide, wide, 3), norm(wide)] for _ in range(2))
            body = nn.Sequential(*first, nn.ReLU(), *second)
            layers += [framework.layer(lambda x, body: x + body(x), body)]
        for n in (2 * width, width):
            layers += [framework.doubling_conv(2 * n, n), norm(n), nn.ReLU()]
        return nn.Sequential(*layers, *reflecting(width, 3, 7), nn.Tanh())


@dataclass(frozen=True)
class Yolo(ImageModel):
    widths: tuple[int, ...] = (32, 64, 128, 256, 512)

    def network(self, framework: Framework) -> Any:
        api, nn, last = framework.api, framework.api.nn, self.widths[-1]

        def unit(inputs: int, outputs: int, window: int = 1, stride: int = 1) -> list[Any]:
            return [*_normed(framework, inputs, outputs, window, stride), nn.SiLU()]

        def split(x: Any, body: Any) -> Any:
            left, right = x.chunk(2, 1)
            return api.concat([left, right, right + body(right)], 1)

        def pyramid(x: Any) -> Any:
            pooled = [x]
            for _ in range(3):
                pooled.append(nn.functional.max_pool2d(pooled[-1], 5, 1, 2))
            return api.concat(pooled, 1)

        layers = unit(3, self.widths[0], 3, 2)
        for width in self.widths[1:]:
            half = width // 2
            layers += unit(half, width, 3, 2) + unit(width, width)
            body = nn.Sequential(*unit(half, half, 3), *unit(half, half, 3))
            layers += [framework.layer(split, body), *unit(3 * half, width)]
        layers += [*unit(last, last // 2), framework.layer(pyramid), *unit(2 * last, last)]
        return nn.Sequential(*layers, *_head(framework, last, self.classes))


@dataclass(frozen=True)
class ShuffleNet(ImageModel):
    def network(self, framework: Framework) -> Any:
        api, nn = framework.api, framework.api.nn

        def unit(inputs: int, outputs: int, window: int = 1, stride: int = 1) -> list[Any]:
            return [*_normed(framework, inputs, outputs, window, stride), nn.ReLU()]

        def shuffled(x: Any, body: Any) -> Any:
            (left, right), (batch, _, *sides) = x.chunk(2, 1), x.shape
            both = api.concat([left, body(right)], 1).reshape([batch, 2, -1, *sides])
            return both.permute(0, 2, 1, 3, 4).reshape(x.shape)

        layers = unit(3, 24, 3, 2) + unit(24, 48, 3, 2)
        for inputs, half, count in ((48, 58, 3), (116, 116, 4)):
            layers += unit(inputs, 2 * half, 3, 2)
            for _ in range(count):
                depthwise = _normed(framework, half, half, 3, groups=half)
                body = nn.Sequential(*unit(half, half), *depthwise, *unit(half, half))
                layers += [framework.layer(shuffled, body)]
        return nn.Sequential(*layers, *_head(framework, 232, self.classes))


@dataclass(frozen=True)
class Detector(ImageModel):
    """A residual backbone whose batch norms are frozen, a pyramid, and a score for each cell."""

    classes: int = 80
    width: int = 256

    def data(self, rng: np.random.Generator) -> tuple[Array, Array]:
        cells = rng.random((self.size, self.classes, self.side // 8, self.side // 8))
        return super().data(rng)[0], (cells < 0.01).astype(np.float32)

    def loss(self, framework: Framework, network: Any, inputs: Any, labels: Any) -> Any:
        scores = network(inputs).float()
        return framework.api.nn.functional.binary_cross_entropy_with_logits(scores, labels)

    def network(self, framework: Framework) -> Any:
        nn, width = framework.api.nn, self.width

        def unit(inputs: int, outputs: int, window: int = 1, stride: int = 1) -> list[Any]:
            return _normed(framework, inputs, outputs, window, stride, frozen=True)

        def bottleneck(wide: int) -> Any:
            narrow = wide // 4
            inner = *unit(wide, narrow), nn.ReLU(), *unit(narrow, narrow, 3), nn.ReLU()
            body = nn.Sequential(*inner, *unit(narrow, wide))
            return framework.layer(lambda x, body: nn.functional.relu(x + body(x)), body)

        def merged(x: Any, lateral: Any, deeper: Any) -> Any:
            return lateral(x) + _doubled(framework, deeper(x))

        def stage(wide: int, deeper: int) -> Any:
            blocks = [*unit(wide // 2, wide, 1, 2), bottleneck(wide), bottleneck(wide)]
            out = nn.Conv2d(wide, width, 1)
            out = framework.layer(merged, out, stage(2 * wide, deeper - 1)) if deeper else out
            return nn.Sequential(*blocks, out)

        stem = (
            *unit(3, width // 4, 7, 2),
            nn.ReLU(),
            *unit(width // 4, width, 3, 2),
            bottleneck(width),
        )
        head = [part for _ in "ab" for part in (nn.Conv2d(width, width, 3, padding=1), nn.ReLU())]
        scores = nn.Conv2d(width, self.classes, 3, padding=1)
        return nn.Sequential(*stem, stage(2 * width, 2), *head, scores)
