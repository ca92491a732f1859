"""Greedy decoding of a Llama at batch 1 in bfloat16, with a cache of fixed length."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from benchmarks.frameworks import Array, Framework, Paddle, PyTorch
from benchmarks.harness import Program, job
from benchmarks.results import COMPILE, NVGPU, PYTORCH, TO_STATIC
from benchmarks.worker import Contender, Outputs

TOKENS, ROOM = 64, 256
# Rounding soon changes a random model's choice, so the logits are compared on a given text.
COMPARED = [5, 3, 8, 1, 9]


@dataclass(frozen=True)
class Sizes:
    """Under the names that transformers and PaddleFormers give them."""

    num_hidden_layers: int = 12
    hidden_size: int = 1536
    intermediate_size: int = 5120
    num_attention_heads: int = 24
    num_key_value_heads: int = 8
    head_dim: int = 64
    vocab_size: int = 32000
    rms_norm_eps: float = 1e-6


def random_weights(framework: Framework, model: Any) -> None:
    """Each matrix repeats one run of numbers, which is far quicker than drawing them all."""
    numbers = np.random.default_rng(0).normal(0, 0.02, 1_000_003).astype(np.float32)
    matrices = sorted((name, p) for name, p in model.named_parameters() if p.ndim == 2)
    for index, (name, parameter) in enumerate(matrices):
        is_transposed = framework.transposes_linear and "_proj" in name
        rows, columns = parameter.shape[::-1] if is_transposed else parameter.shape
        run = framework.tensor(np.roll(numbers, 7919 * index)).to(parameter.dtype)
        values = run.tile([rows * columns // len(numbers) + 1])[: rows * columns]
        values = values.reshape([rows, columns])
        with framework.api.no_grad():
            parameter[:] = values.T if is_transposed else values


def plain_llama(framework: Framework, sizes: Sizes) -> Any:
    paddle, nn = framework.api, framework.api.nn
    width, head, half = sizes.hidden_size, sizes.head_dim, sizes.head_dim // 2
    queries, keys = sizes.num_attention_heads * head, sizes.num_key_value_heads * head
    linear = partial(framework.linear, bias=False)

    class Norm(nn.Layer):  # type: ignore[name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.weight = nn.Parameter(paddle.ones([width]))

        def forward(self, x: Any) -> Any:
            wide = x.astype("float32")
            scale = paddle.rsqrt(wide.pow(2).mean(-1, keepdim=True) + sizes.rms_norm_eps)
            return (wide * scale).astype(x.dtype) * self.weight

    class Block(nn.Layer):  # type: ignore[name-defined]
        def __init__(self) -> None:
            super().__init__()
            inner = sizes.intermediate_size
            self.norms = nn.LayerList([Norm(), Norm()])
            shapes = {
                "q": (width, queries),
                "k": (width, keys),
                "v": (width, keys),
                "o": (queries, width),
            }
            self.self_attn = nn.LayerDict(
                {f"{name}_proj": linear(*shape) for name, shape in shapes.items()}
            )
            shapes = {"gate": (width, inner), "up": (width, inner), "down": (inner, width)}
            self.mlp = nn.LayerDict(
                {f"{name}_proj": linear(*shape) for name, shape in shapes.items()}
            )
            for name in ("cached_keys", "cached_values"):
                self.register_buffer(name, paddle.zeros([ROOM, keys // head, head], "bfloat16"))

        def forward(self, x: Any, position: Any, visible: Any, cos: Any, sin: Any) -> Any:
            def turned(x: Any) -> Any:
                return x * cos + paddle.concat([-x[..., half:], x[..., :half]], -1) * sin

            h = self.norms[0](x)
            q, k, v = [self.self_attn[f"{name}_proj"](h).reshape([1, -1, head]) for name in "qkv"]
            cached_keys = self.cached_keys.index_put_((position,), turned(k))
            cached_values = self.cached_values.index_put_((position,), v)
            mixed = nn.functional.scaled_dot_product_attention(
                turned(q).unsqueeze(0),
                cached_keys.unsqueeze(0),
                cached_values.unsqueeze(0),
                visible,
            )
            x = x + self.self_attn["o_proj"](mixed.reshape([1, -1]))
            h = self.norms[1](x)
            gated = nn.functional.silu(self.mlp["gate_proj"](h)) * self.mlp["up_proj"](h)
            return x + self.mlp["down_proj"](gated)

    class Llama(nn.Layer):  # type: ignore[name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.embed_tokens = nn.Embedding(sizes.vocab_size, width)
            self.layers = nn.LayerList([Block() for _ in range(sizes.num_hidden_layers)])
            self.norm = Norm()
            rates = np.tile(1e4 ** (-np.arange(half) / half), 2).astype(np.float32)
            self.register_buffer("rates", paddle.to_tensor(rates))
            self.register_buffer("positions", paddle.arange(ROOM).reshape([1, 1, 1, -1]))

        def forward(self, token: Any, position: Any) -> Any:
            x, angles = self.embed_tokens(token), position.astype("float32") * self.rates
            cos, sin = angles.cos().astype(x.dtype), angles.sin().astype(x.dtype)
            visible = self.positions <= position
            for layer in self.layers:
                x = layer(x, position, visible, cos, sin)
            logits = paddle.matmul(self.norm(x), self.embed_tokens.weight, transpose_y=True)
            return logits, logits.argmax(-1), position + 1

    model = Llama()
    for parameter in model.parameters():
        parameter.data = parameter.astype("bfloat16")
    return model


# From a token and its position to the logits, the next token and the next position.
Step = Callable[[Any, Any], Any]


def ours(framework: Framework, sizes: Sizes, compiled: bool) -> tuple[Step, Callable[[], None]]:
    model = plain_llama(framework, sizes)
    model.eval()
    random_weights(framework, model)
    return (framework.compiled(model) if compiled else model), lambda: None


def theirs(framework: Framework, sizes: Sizes, compiled: bool) -> tuple[Step, Callable[[], None]]:
    from transformers import LlamaConfig, LlamaForCausalLM, StaticCache

    torch = framework.api
    with torch.device("cuda"):
        model = LlamaForCausalLM(LlamaConfig(**vars(sizes), tie_word_embeddings=True)).eval()
    for parameter in model.parameters():
        parameter.data = parameter.data.bfloat16()
    random_weights(framework, model)
    cache = StaticCache(model.config, ROOM)

    def forward(token: Any) -> Any:
        logits = model(token[None], past_key_values=cache).logits[0]
        return logits, logits.argmax(-1)

    forward(framework.tensor(np.array([0])))  # which fixes the cache's addresses before any capture
    run = framework.compiled(forward) if compiled else forward

    def step(token: Any, position: Any) -> Any:
        logits, following = run(token)
        return logits, following.clone(), position

    return step, cache.reset


def contender(name: str, sizes: Sizes) -> Contender:
    is_ours = name in (NVGPU, TO_STATIC)
    framework = Paddle() if is_ours else PyTorch()
    framework.api.set_grad_enabled(False)
    step, reset = (ours if is_ours else theirs)(framework, sizes, name in (TO_STATIC, COMPILE))
    first = framework.tensor(np.array([0]))

    def generate() -> None:
        reset()
        token = position = first
        for _ in range(TOKENS):
            _, token, position = step(token, position)

    def start() -> Outputs:
        reset()
        position = first
        samples: list[Array] = []
        for token in COMPARED:
            logits, _, position = step(framework.tensor(np.array([token])), position)
            samples.append(framework.sample(logits, sizes.vocab_size))
        return {"logits": np.stack(samples)}

    return Contender(start, generate, framework)


def programs() -> list[Program]:
    row, names = f"Llama 0.4B, {TOKENS} tokens", (NVGPU, TO_STATIC, PYTORCH, COMPILE)
    return [
        Program(
            "decoding",
            row,
            [job(row, name, partial(contender, name, Sizes()), 3) for name in names],
            calls=1,
        )
    ]
