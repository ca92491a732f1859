"""python -m benchmarks.gpt2: greedy decoding at batch 1 in float32, beside transformers."""

from __future__ import annotations

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from transformers import GPT2LMHeadModel

from benchmarks.harness import use_gpu
from examples import gpt2

RUNS = 3
# "The best way to learn a new language is"
PROMPT = [464, 1266, 835, 284, 2193, 257, 649, 3303, 318]


@torch.inference_mode()
def library_generate(model: Any, count: int) -> list[int]:
    prompt = torch.tensor([PROMPT], device="cuda")
    text = model.generate(
        prompt, attention_mask=torch.ones_like(prompt), max_new_tokens=count, do_sample=False
    )
    return list(text[0, len(PROMPT) :].tolist())


@torch.inference_mode()
def bare_loop(model: Any, count: int) -> list[int]:
    """Without the bookkeeping of `generate`, and like ours never waiting for a token."""
    tokens, cache = [torch.tensor([PROMPT], device="cuda")], None
    for _ in range(count):
        result = model(tokens[-1], past_key_values=cache, use_cache=True)
        cache = result.past_key_values
        tokens.append(result.logits[:, -1:].argmax(-1))
    return list(torch.cat(tokens[1:], 1)[0].tolist())


def seconds(generate: Callable[[], list[int]]) -> float:
    start = time.perf_counter()
    generate()
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="openai-community/gpt2", help="a name or a folder")
    parser.add_argument("--tokens", type=int, default=128)
    arguments = parser.parse_args()
    use_gpu()

    folder, count = gpt2.find_model(arguments.model), arguments.tokens
    ours = gpt2.load_model(folder)
    theirs = GPT2LMHeadModel.from_pretrained(folder).float().cuda().eval()
    theirs.generation_config.eos_token_id = None  # so that all make the same number of tokens
    contenders: dict[str, Callable[[], list[int]]] = {
        "transformers, `generate`": lambda: library_generate(theirs, count),
        "transformers, a bare loop": lambda: bare_loop(theirs, count),
        "nvgpu, eager": lambda: gpt2.generate(ours, PROMPT, count, graph=False),
        "nvgpu, CUDA graph": lambda: gpt2.generate(ours, PROMPT, count),
    }
    texts = [generate() for generate in contenders.values()]
    runs = [[seconds(generate) for generate in contenders.values()] for _ in range(RUNS)]
    speeds = [count / statistics.median(times) for times in zip(*runs, strict=True)]

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, {count} tokens")
    print("\n| Decoder | Tokens a second | Times PyTorch's best | Same tokens |\n|---|--:|--:|---|")
    for name, speed, text in zip(contenders, speeds, texts, strict=True):
        same = "yes" if text == texts[0] else "no"
        print(f"| {name} | {speed:.0f} | {speed / max(speeds[:2]):.2f} | {same} |")
    return 0 if all(text == texts[0] for text in texts) else 1


if __name__ == "__main__":
    sys.exit(main())
