"""python -m benchmarks.gpt2: greedy decoding at batch 1 in float32, beside transformers."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks import command
from benchmarks.frameworks import Array, Paddle, PyTorch
from benchmarks.harness import Program, job
from benchmarks.results import COMPILE, NVGPU, NVGPU_GRAPH, PYTORCH
from benchmarks.worker import Contender

# "The best way to learn a new language is"
PROMPT = [464, 1266, 835, 284, 2193, 257, 649, 3303, 318]
TOKENS = 64
CONFIG: dict[str, Any] = {
    **{"n_layer": 12, "n_embd": 768, "n_head": 12},
    **{"vocab_size": 50257, "n_positions": 1024, "layer_norm_epsilon": 1e-5},
}
# Large enough for the layers to outweigh the embedding, or the model would repeat one token.
WEIGHT_REACH = 0.15


def random_weights(shapes: dict[str, Any]) -> dict[str, Array]:
    """The time does not depend on the weights, so these spare a download."""
    rng = np.random.default_rng(0)
    return {
        name: (2 * rng.random(tuple(shapes[name]), np.float32) - 1) * np.float32(WEIGHT_REACH)
        for name in sorted(shapes)
        if len(shapes[name]) == 2
    }


def ours(model_name: str | None, count: int, graph: bool) -> Callable[[], list[int]]:
    Paddle()
    from examples import gpt2

    if model_name:
        model = gpt2.load_model(gpt2.find_model(model_name))
    else:
        model = gpt2.GPT2(CONFIG)
        model.eval()
        parameters = dict(model.named_parameters())
        for name, values in random_weights({n: p.shape for n, p in parameters.items()}).items():
            parameters[name].set_value(values)
    return partial(gpt2.generate, model, PROMPT, count, graph=graph)


def theirs(model_name: str | None, count: int, graph: bool) -> Callable[[], list[int]]:
    """A bare loop, which is faster than `generate` and like ours never waits for a token."""
    from transformers import DynamicCache, GPT2Config, GPT2LMHeadModel, StaticCache

    framework = PyTorch()
    torch = framework.api
    torch.set_grad_enabled(False)
    if model_name:
        model = GPT2LMHeadModel.from_pretrained(model_name).float().to(framework.device).eval()
    else:
        with torch.device(framework.device):
            model = GPT2LMHeadModel(GPT2Config(**CONFIG)).eval()
        parameters = dict(model.transformer.named_parameters())
        for name, values in random_weights({n: p.shape for n, p in parameters.items()}).items():
            parameters[name].copy_(torch.from_numpy(values))
    static = StaticCache(model.config, len(PROMPT) + count)

    def step(tokens: Any, cache: Any) -> Any:
        return model(tokens, past_key_values=cache, logits_to_keep=1).logits.argmax(-1)

    decode = framework.compiled(step) if graph else step

    def generate() -> list[int]:
        static.reset()
        cache = static if graph else DynamicCache(config=model.config)
        # The prompt runs eagerly, which fixes the cache's addresses before any capture.
        tokens = [step(torch.tensor([PROMPT], device=framework.device), cache)]
        for _ in range(count - 1):
            tokens.append(decode(tokens[-1], cache).clone())
        return list(torch.cat(tokens, 1)[0].tolist())

    return generate


DECODERS = {
    NVGPU: partial(ours, graph=False),
    NVGPU_GRAPH: partial(ours, graph=True),
    PYTORCH: partial(theirs, graph=False),
    COMPILE: partial(theirs, graph=True),
}


def contender(name: str, model_name: str | None, count: int) -> Contender:
    generate = DECODERS[name](model_name, count)
    return Contender(lambda: {"tokens": np.array([generate(), generate()]).astype(str)}, generate)


def programs(model_name: str | None = None, count: int = TOKENS) -> list[Program]:
    row = f"{model_name or 'GPT-2'}, {count} tokens"
    jobs = [job(row, name, partial(contender, name, model_name, count), 1.5) for name in DECODERS]
    return [Program("gpt2", row, jobs, calls=1)]


def main() -> int:
    parser = command.parser(__doc__)
    parser.add_argument("--model", help="a name or a folder (default: GPT-2 with random weights)")
    parser.add_argument("--tokens", type=int, default=TOKENS)
    arguments = parser.parse_args()
    if arguments.tokens < 1:
        parser.error(f"--tokens must be at least 1, not {arguments.tokens}")
    return command.run(arguments, programs(arguments.model, arguments.tokens))


if __name__ == "__main__":
    sys.exit(main())
