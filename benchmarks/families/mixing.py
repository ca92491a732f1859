"""Models whose linear layers work across tokens, or across the fields of a record."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from benchmarks.families.attending import PATCH
from benchmarks.frameworks import Array, Framework
from benchmarks.models import ImageModel, Model, feed_forward


@dataclass(frozen=True)
class Mixer(ImageModel):
    width: int = 512
    layers: int = 6

    def network(self, framework: Framework) -> Any:
        nn, width, tokens = framework.api.nn, self.width, (self.side // PATCH) ** 2

        def block(x: Any, norm: Any, across: Any, feed: Any) -> Any:
            x = x + across(norm(x).permute(0, 2, 1)).permute(0, 2, 1)
            return x + feed(x)

        layers = [nn.Conv2d(3, width, PATCH, PATCH)]
        layers += [framework.layer(lambda x: x.flatten(2).permute(0, 2, 1))]
        for _ in range(self.layers):
            across = framework.linear(tokens, 256), nn.GELU(), framework.linear(256, tokens)
            feed = nn.Sequential(nn.LayerNorm(width), *feed_forward(framework, width))
            layers += [framework.layer(block, nn.LayerNorm(width), nn.Sequential(*across), feed)]
        layers += [nn.LayerNorm(width), framework.layer(lambda x: x.mean(1))]
        return nn.Sequential(*layers, framework.linear(width, self.classes))


@dataclass(frozen=True)
class Recommender(Model):
    """Products of each pair of a record's embeddings, and then linear layers with relus."""

    size: int  # of the batch
    rows: int = 100_000
    fields: int = 26
    width: int = 64

    def data(self, rng: np.random.Generator) -> tuple[Array, Array]:
        clicks = (rng.random((self.size, 1)) < 0.3).astype(np.float32)
        return rng.integers(self.rows, size=(self.size, self.fields)), clicks

    def loss(self, framework: Framework, network: Any, inputs: Any, labels: Any) -> Any:
        scores = network(inputs).float()
        return framework.api.nn.functional.binary_cross_entropy_with_logits(scores, labels)

    def network(self, framework: Framework) -> Any:
        api, nn = framework.api, framework.api.nn

        def crossed(x: Any) -> Any:
            x = nn.functional.normalize(x, 2, -1)
            pairs = api.bmm(x, x.permute(0, 2, 1)).flatten(1).float()
            return api.concat([pairs, x.sum(1).square() - x.square().sum(1)], 1)

        layers = [nn.Embedding(self.rows, self.width), framework.layer(crossed)]
        for inputs, outputs in pairwise([self.fields**2 + self.width, 1024, 512, 256]):
            layers += [framework.linear(inputs, outputs), nn.ReLU()]
        return nn.Sequential(*layers, framework.linear(256, 1))
