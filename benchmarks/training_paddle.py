"""The training steps in Paddle. training_torch.py has the same models, line for line."""

from __future__ import annotations

import paddle
from paddle import nn
from paddle.nn import functional

from benchmarks.training_setup import Array, ResNetSetup, Setup, TransformerSetup


class Block(nn.Layer):
    def __init__(self, setup: TransformerSetup) -> None:
        super().__init__()
        self.heads, self.causal = setup.heads, setup.causal
        self.attention_norm = nn.LayerNorm(setup.width)
        self.qkv = nn.Linear(setup.width, 3 * setup.width)
        self.merge = nn.Linear(setup.width, setup.width)
        self.feed_norm = nn.LayerNorm(setup.width)
        self.up = nn.Linear(setup.width, 4 * setup.width)
        self.down = nn.Linear(4 * setup.width, setup.width)

    def forward(self, x: paddle.Tensor) -> paddle.Tensor:
        batch, length, width = x.shape
        qkv = self.qkv(self.attention_norm(x)).reshape([batch, length, 3, self.heads, -1])
        q, k, v = qkv.unbind(2)
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=self.causal)
        x = x + self.merge(mixed.reshape([batch, length, width]))
        return x + self.down(functional.gelu(self.up(self.feed_norm(x))))


class Transformer(nn.Layer):
    def __init__(self, setup: TransformerSetup) -> None:
        super().__init__()
        self.tokens = nn.Embedding(setup.vocabulary, setup.width)
        self.positions = nn.Embedding(setup.length, setup.width)
        self.blocks = nn.Sequential(*(Block(setup) for _ in range(setup.layers)))
        self.norm = nn.LayerNorm(setup.width)
        self.head = nn.Linear(setup.width, setup.vocabulary, bias_attr=False)

    def forward(self, tokens: paddle.Tensor) -> paddle.Tensor:
        x = self.tokens(tokens) + self.positions(paddle.arange(tokens.shape[1]))
        return self.head(self.norm(self.blocks(x))).flatten(0, 1)


def _load(model: nn.Layer, weights: dict[str, Array]) -> None:
    """`weights` are PyTorch's, whose linear layers store the transpose."""
    linear = {f"{name}.weight" for name, part in model.named_sublayers() if type(part) is nn.Linear}
    parameters = dict(model.named_parameters())
    for name, values in weights.items():
        parameters[name].set_value(values.T.copy() if name in linear else values)


class PaddleTrainer:
    def __init__(self, setup: Setup, weights: dict[str, Array] | None = None) -> None:
        paddle.set_device("nvgpu")
        if isinstance(setup, ResNetSetup):
            self.model = paddle.vision.models.resnet50(num_classes=setup.classes)
            self.optimizer = paddle.optimizer.Momentum(
                setup.rate, setup.momentum, self.model.parameters(), weight_decay=setup.weight_decay
            )
        else:
            self.model = Transformer(setup)
            self.optimizer = paddle.optimizer.AdamW(
                setup.rate, parameters=self.model.parameters(), weight_decay=setup.weight_decay
            )
        _load(self.model, weights or {})
        self.inputs, self.labels = map(paddle.to_tensor, setup.data())

    def step(self) -> paddle.Tensor:
        with paddle.amp.auto_cast(dtype="bfloat16"):
            loss = functional.cross_entropy(self.model(self.inputs), self.labels)
        loss.backward()
        self.optimizer.step()
        self.optimizer.clear_grad()
        return loss.detach()

    def synchronize(self) -> None:
        paddle.device.synchronize()

    def reset_peak_bytes(self) -> None:
        paddle.device.reset_max_memory_allocated()

    def peak_bytes(self) -> int:
        return int(paddle.device.max_memory_allocated())
