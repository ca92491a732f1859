"""python -m benchmarks.load: how time grows with size, and memory with steps."""

from __future__ import annotations

import os
import random
import statistics
import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import command
from benchmarks.frameworks import Paddle
from benchmarks.harness import RUNS
from benchmarks.results import Row, rounded

WIDTH = 1000
# The smaller tensor is already several times an H100's cache, which would flatter it.
ROWS = (40_000, 400_000)
MOST_GROWTH = 12
CALLS = 3
STEPS = 10_000
BATCH_SIZES, LENGTHS = 8, 20  # how many of each the training steps draw from

OPS: dict[str, Callable[[Any, Any, Any], Any]] = {
    "add": lambda _, x, index: x + x[0],
    "transpose": lambda _, x, index: x.T.contiguous(),
    "sum": lambda _, x, index: x.sum(),
    "column sums": lambda _, x, index: x.sum(0),
    "softmax": lambda paddle, x, index: paddle.nn.functional.softmax(x),
    "cumsum": lambda _, x, index: x.flatten().cumsum(),
    "sort rows": lambda _, x, index: x.sort(),
    "sort all": lambda _, x, index: x.flatten().sort(),
    "top 10": lambda _, x, index: x.flatten().topk(10),
    "nonzero": lambda _, x, index: (x > 0.9).nonzero(),
    "gather": lambda _, x, index: x.take_along_axis(index, 1, broadcast=False),
    "scatter add": lambda _, x, index: x.put_along_axis(index, x, 1, "add", broadcast=False),
    "rand": lambda paddle, x, index: paddle.rand(x.shape),
}


def _milliseconds(rows: int) -> list[float]:
    paddle = Paddle().api
    x, index = paddle.rand([rows, WIDTH]), paddle.randint(0, WIDTH, [rows, WIDTH], "int32")

    def run(op: Callable[[Any, Any, Any], Any]) -> None:
        for _ in range(CALLS):
            op(paddle, x, index)
        paddle.device.synchronize()

    runs = [timeit.repeat(partial(run, op), repeat=RUNS, number=1) for op in OPS.values()]
    return [rounded(1e3 * statistics.median(seconds) / CALLS) for seconds in runs]


def scaling() -> list[Row]:
    times = zip(OPS, *map(_milliseconds, ROWS), strict=True)
    return [
        Row("scaling", name, figures={"ms": [small, large], "failed": large > MOST_GROWTH * small})
        for name, small, large in times
    ]


def memory(steps: int = STEPS) -> list[Row]:
    """Trains a convolution and a linear layer on a batch of another shape each step."""
    paddle = Paddle().api
    conv, linear = paddle.nn.Conv1D(16, 16, 3), paddle.nn.Linear(16, 16)
    optimizer = paddle.optimizer.AdamW(parameters=conv.parameters() + linear.parameters())
    sizes, readings = random.Random(0), []
    for step in range(1, steps + 1):
        x = paddle.rand([sizes.randint(1, BATCH_SIZES), 16, 8 * sizes.randint(1, LENGTHS)])
        linear(conv(x).mT).square().mean().backward()
        optimizer.step()
        optimizer.clear_grad()
        if step % (steps // 5) == 0:
            host = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
            mib = [round(size / 2**20, 1) for size in (host, paddle.device.memory_reserved())]
            readings.append([step, *mib])
    return [Row("memory", "changing shapes", figures={"step, host MiB, device MiB": readings})]


def main() -> int:
    parser = command.parser(__doc__)
    parser.add_argument("--steps", type=int, default=STEPS, help="at least 5")
    arguments = parser.parse_args()
    if arguments.steps < 5:
        parser.error(f"--steps is {arguments.steps}, and must be at least 5")
    return command.run(arguments, [], [scaling, partial(memory, arguments.steps)])


if __name__ == "__main__":
    sys.exit(main())
