"""Small networks, and a base class for tests of whole programs."""

import tempfile
from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.static import InputSpec

from tests.support.device import DeviceCase, to_device

CLASSES = 4
# Different kernels, or fused ones, round differently, and the layers pass that on.
SLACK = 25


class Convolutional(nn.Layer):
    spec = InputSpec([None, 3, None, None], "float32", "x")
    kernels = ("conv2d", "batch_norm", "pool2d", "bilinear_interp")

    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2D(3, 4, 3, padding=1, bias_attr=False),
            nn.BatchNorm2D(4),
            nn.ReLU(),
            nn.MaxPool2D(2),
            nn.Conv2D(4, 4, 3, padding=1, groups=4),
            nn.Hardswish(),
        )
        self.head = nn.Linear(4, CLASSES)

    @staticmethod
    def sample(rng, batch, size=6):
        return rng.standard_normal((batch, 3, size, size + 2), "float32")

    def forward(self, x):
        features = F.interpolate(self.features(x), scale_factor=2, mode="bilinear")
        return self.head(F.adaptive_avg_pool2d(features, 1).flatten(1))


class Attentive(nn.Layer):
    """Its shapes are computed while the graph runs."""

    spec = InputSpec([None, None], "int64", "x")
    kernels = ("embedding", "layer_norm", "gelu", "triu")

    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(11, 8), nn.Embedding(16, 8)
        self.encoder = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, activation="gelu")
        self.head = nn.Linear(8, CLASSES)

    @staticmethod
    def sample(rng, batch, size=6):
        return rng.integers(0, 11, (batch, size))

    def forward(self, x):
        length = paddle.shape(x)[1]
        hidden = self.words(x) + self.places(paddle.arange(length))
        mask = paddle.triu(paddle.full([length, length], -1e4), 1)
        return self.head(self.encoder(hidden, mask)[:, -1])


class Recurrent(nn.Layer):
    spec = InputSpec([None, None, 3], "float32", "x")
    kernels = ("rnn",)

    def __init__(self):
        super().__init__()
        self.lstm, self.gru = nn.LSTM(3, 4, direction="bidirect"), nn.GRU(8, CLASSES)

    @staticmethod
    def sample(rng, batch, size=6):
        return rng.standard_normal((batch, size, 3), "float32")

    def forward(self, x):
        return self.gru(self.lstm(x)[0])[0][:, -1]


NETWORKS = (Convolutional, Attentive, Recurrent)


def with_twin(network):
    model, twin = network(), network()
    twin.set_state_dict(model.state_dict())
    return model, twin


def train(model, batches, optimizer=None):
    optimizer = optimizer or paddle.optimizer.Momentum(0.05, parameters=model.parameters())
    losses = []
    for x, labels in batches:
        loss = F.cross_entropy(model(to_device(x)), to_device(labels))
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        losses.append(loss.item())
    return losses


class ProgramCase(DeviceCase):
    def setUp(self):
        super().setUp()
        paddle.seed(0)
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.prefix = str(Path(folder.name) / "model")

    def batches(self, network, count=3):
        return [(network.sample(self.rng, 4), self.rng.permutation(CLASSES)) for _ in range(count)]

    def assert_same_losses(self, got, want):
        np.testing.assert_allclose(got, want, rtol=1e-4)

    def assert_same_state(self, model, other):
        theirs = other.state_dict()
        for name, tensor in model.state_dict().items():
            with self.subTest(name):
                self.assert_close(tensor, theirs[name].numpy(), SLACK, scale=0.1)
