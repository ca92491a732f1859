"""python -m benchmarks.load: how time grows with size, and memory with steps."""

from __future__ import annotations

import argparse
import functools
import os
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import paddle
import paddle.nn.functional as F

from benchmarks.harness import seconds_each, use_gpu

WIDTH = 1000
# The smaller tensor is already several times an H100's cache, which would flatter it.
ROWS = (40_000, 400_000)
MOST_GROWTH = 12
BATCH_SIZES, LENGTHS = 8, 20  # how many of each the training steps draw from

OPS: dict[str, Callable[[Any, Any], Any]] = {
    "add": lambda x, _: x + x[0],
    "transpose": lambda x, _: x.T.contiguous(),
    "sum": lambda x, _: x.sum(),
    "column sums": lambda x, _: x.sum(0),
    "softmax": lambda x, _: F.softmax(x),
    "cumsum": lambda x, _: x.flatten().cumsum(),
    "sort rows": lambda x, _: x.sort(),
    "sort all": lambda x, _: x.flatten().sort(),
    "top 10": lambda x, _: x.flatten().topk(10),
    "nonzero": lambda x, _: (x > 0.9).nonzero(),
    "gather": lambda x, index: x.take_along_axis(index, 1, broadcast=False),
    "scatter add": lambda x, index: x.put_along_axis(index, x, 1, "add", broadcast=False),
    "rand": lambda x, _: paddle.rand(x.shape),
}


def times_at(rows: int) -> list[float]:
    x, index = paddle.rand([rows, WIDTH]), paddle.randint(0, WIDTH, [rows, WIDTH], "int32")
    return [seconds_each(functools.partial(op, x, index))[0] for op in OPS.values()]


def print_scaling() -> bool:
    print("| Op | 4e7 elements, ms | 4e8 elements, ms | Ratio |\n|---|--:|--:|--:|")
    rows = list(zip(OPS, *map(times_at, ROWS), strict=True))
    for name, small, large in rows:
        print(f"| {name} | {small * 1e3:.3g} | {large * 1e3:.3g} | {large / small:.1f} |")
    return all(large <= MOST_GROWTH * small for _, small, large in rows)


def print_memory(steps: int) -> None:
    """Trains a convolution and a linear layer on a batch of another shape each step."""
    conv, linear = paddle.nn.Conv1D(16, 16, 3), paddle.nn.Linear(16, 16)
    optimizer = paddle.optimizer.AdamW(parameters=conv.parameters() + linear.parameters())
    sizes = random.Random(0)
    print("\n| Step | Host MiB resident | Device MiB reserved |\n|--:|--:|--:|")
    for step in range(1, steps + 1):
        x = paddle.rand([sizes.randint(1, BATCH_SIZES), 16, 8 * sizes.randint(1, LENGTHS)])
        linear(conv(x).mT).square().mean().backward()
        optimizer.step()
        optimizer.clear_grad()
        if step % (steps // 5) == 0:
            host = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
            device = paddle.device.memory_reserved()
            print(f"| {step} | {host / 2**20:.1f} | {device / 2**20:.1f} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10_000, help="at least 5")
    steps = parser.parse_args().steps
    if steps < 5:
        parser.error(f"--steps is {steps}, and must be at least 5")
    use_gpu()
    scales = print_scaling()
    paddle.device.empty_cache()
    print_memory(steps)
    return 0 if scales else 1


if __name__ == "__main__":
    sys.exit(main())
