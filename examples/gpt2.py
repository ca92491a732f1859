"""Generates text with GPT-2, whose weights from Hugging Face are loaded into plain Paddle layers.

Needs `pip install huggingface_hub tokenizers`. Each decoding step replays one CUDA graph.
"""

from __future__ import annotations

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import paddle
import paddle.nn.functional as F
from paddle import Tensor, nn
from paddle.device.cuda.graphs import CUDAGraph
from safetensors.numpy import load_file

FILES = ["config.json", "model.safetensors", "tokenizer.json"]
# Some variants of GPT-2 change these, and would give other text than their authors get.
SETTINGS = {
    "activation_function": "gelu_new",
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "tie_word_embeddings": True,
}
TOP_K = 50


class Block(nn.Layer):
    """The layers have the names that they have in the checkpoint."""

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        width, epsilon = config["n_embd"], config["layer_norm_epsilon"]
        inner = config.get("n_inner") or 4 * width
        self.heads = config["n_head"]
        self.ln_1, self.ln_2 = nn.LayerNorm(width, epsilon), nn.LayerNorm(width, epsilon)
        self.attn = nn.LayerDict(
            {"c_attn": nn.Linear(width, 3 * width), "c_proj": nn.Linear(width, width)}
        )
        self.mlp = nn.LayerDict(
            {"c_fc": nn.Linear(width, inner), "c_proj": nn.Linear(inner, width)}
        )

    def forward(self, x: Tensor, positions: Tensor, visible: Tensor, cache: Tensor) -> Tensor:
        qkv = self.attn["c_attn"](self.ln_1(x)).reshape([len(x), 3, self.heads, -1])
        cache.index_put_((positions,), qkv[:, 1:])
        mixed = F.scaled_dot_product_attention(
            qkv[None, :, 0], cache[None, :, 0], cache[None, :, 1], visible
        )
        x = x + self.attn["c_proj"](mixed.reshape(x.shape))
        return x + self.mlp["c_proj"](F.gelu(self.mlp["c_fc"](self.ln_2(x)), approximate=True))


class GPT2(nn.Layer):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        self.config = config
        self.wte = nn.Embedding(config["vocab_size"], config["n_embd"])
        self.wpe = nn.Embedding(config["n_positions"], config["n_embd"])
        self.h = nn.LayerList([Block(config) for _ in range(config["n_layer"])])
        self.ln_f = nn.LayerNorm(config["n_embd"], config["layer_norm_epsilon"])

    def new_caches(self, length: int) -> list[Tensor]:
        """Each block's keys and values, as [position, key or value, head, width]."""
        heads = self.config["n_head"]
        return [paddle.zeros([length, 2, heads, self.config["n_embd"] // heads]) for _ in self.h]

    def forward(self, tokens: Tensor, positions: Tensor, caches: list[Tensor]) -> Tensor:
        """The logits of the token that follows one sequence's `tokens`."""
        visible = paddle.arange(len(caches[0])) <= positions[:, None]
        x = self.wte(tokens) + self.wpe(positions)
        for block, cache in zip(self.h, caches, strict=True):
            x = block(x, positions, visible, cache)
        return paddle.matmul(self.ln_f(x[-1:]), self.wte.weight, transpose_y=True)


def find_model(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(name, allow_patterns=FILES))


def load_model(folder: Path) -> GPT2:
    config = json.loads((folder / "config.json").read_text())
    if config.get("model_type") != "gpt2":
        raise ValueError(f"{folder} does not hold a GPT-2 model")
    for name, value in SETTINGS.items():
        if config.get(name, value) != value:
            raise ValueError(f"{folder} has {name}={config[name]}, but only {value} is supported")
    model = GPT2(config)
    stored = load_file(folder / "model.safetensors")
    weights = {name.removeprefix("transformer."): value for name, value in stored.items()}
    for name, parameter in model.named_parameters():
        parameter.set_value(weights[name].astype("float32", copy=False))
    model.eval()
    return model


def choose(logits: Tensor, temperature: float) -> Tensor:
    if temperature == 0:
        return logits.argmax(-1)
    best, tokens = logits[0].topk(min(TOP_K, logits.shape[1]))
    return tokens.gather(paddle.multinomial(F.softmax(best / temperature)))


def captured(step: Callable[[], None]) -> Callable[[], None]:
    graph = CUDAGraph()
    graph.capture_begin()
    try:
        step()
    finally:
        graph.capture_end()
    replay: Callable[[], None] = graph.replay
    return replay


@paddle.no_grad()
def generate(
    model: GPT2, prompt: list[int], count: int, temperature: float = 0, graph: bool = True
) -> list[int]:
    """The `count` tokens that follow `prompt`."""
    length, most = len(prompt) + count, model.config["n_positions"]
    if not prompt or count < 1 or length > most:
        raise ValueError(
            f"the prompt has {len(prompt)} tokens and {count} are to follow, but each needs at "
            f"least 1 and both together at most {most}"
        )
    caches = model.new_caches(length)
    logits = model(paddle.to_tensor(prompt), paddle.arange(len(prompt)), caches)
    position = paddle.to_tensor([len(prompt)])
    text = paddle.zeros([length], "int64").index_put_((position,), choose(logits, temperature))

    # A graph repeats the same kernels on the same memory. So the position is a tensor, the caches
    # keep their size, and everything that lasts from step to step is updated in place.
    def step() -> None:
        token = choose(model(text.gather(position), position, caches), temperature)
        text.index_put_((position.scale_(bias=1),), token)

    advance = captured(step) if graph else step
    for _ in range(count - 1):
        advance()
    return list(text[len(prompt) :].tolist())


def load_tokenizer(folder: Path) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text("utf-8"))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # from release 1.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The best way to learn a new language is")
    parser.add_argument("--model", default="openai-community/gpt2", help="a name or a folder")
    parser.add_argument("--tokens", type=int, default=64)
    parser.add_argument("--temperature", type=float, default=0, help="0 takes the likeliest token")
    parser.add_argument("--no-graph", action="store_true", help="launch each op by itself")
    arguments = parser.parse_args()
    if not arguments.temperature >= 0:
        parser.error(f"the temperature must not be negative, and is {arguments.temperature}")

    device = paddle.get_device()
    try:
        folder = find_model(arguments.model)
        model, tokenizer = load_model(folder), load_tokenizer(folder)
        prompt = [int(token) for token in tokenizer.encode(arguments.prompt).ids]
        graph = device.startswith("nvgpu") and not arguments.no_graph
        start = time.perf_counter()
        tokens = generate(model, prompt, arguments.tokens, arguments.temperature, graph)
    except ImportError as error:
        parser.error(f"{error}. Run: pip install huggingface_hub tokenizers")
    except (OSError, ValueError) as error:
        parser.error(str(error))
    seconds = time.perf_counter() - start
    if (end := model.config.get("eos_token_id")) in tokens:
        tokens = tokens[: tokens.index(end)]
    print(tokenizer.decode(prompt + tokens))
    print(f"\n{arguments.tokens} tokens in {seconds:.2f} s on {device}")


if __name__ == "__main__":
    main()
