"""Whole networks at each level of mixed precision, beside the same steps in float32."""

import itertools
import sys

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn

from tests.support.device import DeviceCase, native, to_device, to_host
from tests.support.dtypes import HALVES

STEPS = 4 if native.emulated else 200
BATCH, LENGTH, CLASSES = 8, 16, 8


class Transformer(nn.Layer):
    """Learns to name the token before each one."""

    def __init__(self):
        super().__init__()
        self.tokens, self.positions = nn.Embedding(CLASSES, 32), nn.Embedding(LENGTH, 32)
        self.layer = nn.TransformerEncoderLayer(32, 2, 64, 0.0, "gelu", normalize_before=True)
        self.head = nn.Linear(32, CLASSES)

    def forward(self, rng):
        tokens = to_device(rng.integers(CLASSES, size=(BATCH, LENGTH)))
        x = self.tokens(tokens) + self.positions(paddle.arange(LENGTH))
        return F.cross_entropy(self.head(self.layer(x)), tokens.roll(1, 1))

    def optimizer(self):
        clip = nn.ClipGradByGlobalNorm(1.0)
        return paddle.optimizer.AdamW(0.004, parameters=self.parameters(), grad_clip=clip)


class Reader(nn.Layer):
    """Learns to read a line of noisy signs, without being told where each is."""

    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            *(nn.Conv2D(1, 16, 3, padding=1), nn.BatchNorm2D(16), nn.ReLU(), nn.MaxPool2D(2))
        )
        self.head = nn.Linear(16 * CLASSES // 2, CLASSES)

    def forward(self, rng):
        text = rng.integers(1, CLASSES, size=(BATCH, 4))
        signs = np.eye(CLASSES)[text].repeat(LENGTH // 4, 1)
        images = to_device(signs + 0.2 * rng.normal(size=signs.shape), "float32")
        columns = self.features(images.unsqueeze(1)).transpose([2, 0, 1, 3]).flatten(2)
        counts = (paddle.full([BATCH], count, "int64") for count in (LENGTH // 2, 4))
        return F.ctc_loss(self.head(columns), to_device(text, "int32"), *counts)

    def optimizer(self):
        return paddle.optimizer.Momentum(0.01, 0.9, self.parameters(), weight_decay=1e-4)


def loss_curve(network, dtype=None, level="O1"):
    paddle.seed(0)
    model, rng = network(), np.random.default_rng(0)
    optimizer = model.optimizer()
    if dtype:
        paddle.amp.decorate(model, optimizer, level, dtype)
    scaler = paddle.amp.GradScaler(dtype == "float16", init_loss_scaling=1024)
    losses = []
    for _ in range(STEPS):
        with paddle.amp.auto_cast(bool(dtype), dtype=dtype or "float16", level=level):
            loss = model(rng)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()
        losses.append(loss.item())
    return np.array(losses)


class TestMixedPrecision(DeviceCase):
    def check(self, network):
        def smoothed(curve):
            return curve.reshape(min(STEPS, 10), -1).mean(1)

        exact = smoothed(loss_curve(network))
        self.assertLess(exact[-1], exact[0] * (1 if native.emulated else 0.5))
        for dtype, level in itertools.product(HALVES, ("O1", "O2")):
            mixed = smoothed(loss_curve(network, dtype, level))
            self.assertFalse(np.array_equal(mixed, exact), "nothing ran in half precision")
            np.testing.assert_allclose(mixed, exact, 0.02, 0.01, err_msg=f"{dtype} {level}")

    def test_a_transformer(self):
        self.check(Transformer)

    def test_a_convolutional_network_with_ctc(self):
        self.check(Reader)


class TestEveryOptimizer(DeviceCase):
    def train(self, kind, dtype=None, master_grad=False):
        """With clipping, decay and loss scaling. Returns how far the exact weight has moved."""
        rng, model = np.random.default_rng(0), nn.Linear(4, 8, bias_attr=False)
        model.weight.set_value(np.ones((4, 8), "float32"))
        decay = {} if kind.__name__ in ("Lamb", "Rprop") else {"weight_decay": 0.0625}
        clip = nn.ClipGradByGlobalNorm(0.5)
        optimizer = kind(
            learning_rate=2**-7, parameters=model.parameters(), grad_clip=clip, **decay
        )
        if dtype:
            paddle.amp.decorate(model, optimizer, "O2", dtype, master_grad=master_grad)
        scaler = paddle.amp.GradScaler(dtype == "float16", init_loss_scaling=64)
        for step in range(4):
            x = to_device(rng.integers(1, 9, (2, 4)) / 8, "float32")
            # Paddle's Python advances Adamax's bias correction even in a step that it skips.
            if step == 1 and (dtype != "float16" or kind.__name__ == "Adamax"):
                continue
            with paddle.amp.auto_cast(bool(dtype), dtype=dtype or "float16", level="O2"):
                loss = model(x * (1e6 if step == 1 else 1)).astype("float32").sum()
            scaler.scale(loss).backward()
            scaler.minimize(optimizer, loss)
            optimizer.clear_grad()
        return getattr(optimizer, "_master_weights", {}).get(model.weight.name, model.weight) - 1

    def test_half_parameters_follow_float32_and_an_overflow_is_skipped(self):
        self.addCleanup(sys.modules["paddle.amp.auto_cast"].amp_global_state().__init__)
        names = sorted(set(paddle.optimizer.__all__) - {"Optimizer", "LBFGS"})
        kinds = [getattr(paddle.optimizer, name) for name in names]
        exact = {kind: to_host(self.train(kind)) for kind in kinds}
        for master_grad, dtype, kind in itertools.product((False, True), HALVES, kinds):
            with self.subTest(kind=kind.__name__, dtype=dtype, master_grad=master_grad):
                self.assert_close(
                    self.train(kind, dtype, master_grad), exact[kind], dtype="bfloat16"
                )
