"""Whole training steps under bfloat16 autocast: step time, host time and peak memory."""

from __future__ import annotations

import dataclasses
import gc
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.chart import bar_chart
from benchmarks.training_paddle import PaddleTrainer
from benchmarks.training_setup import Setup, Trainer
from benchmarks.training_torch import TorchTrainer, initial_weights, kernel_times

WARM_UP_STEPS = 3
RUNS = 5
STEPS_PER_RUN = 4
# The frameworks start from the same weights, and then round in different places.
MOST_LOSS_DIFFERENCE = 0.03
KERNELS_LISTED = 30


@dataclasses.dataclass(frozen=True)
class Measurement:
    losses: list[float]
    step_seconds: float
    host_seconds: float
    peak_bytes: int

    def agrees_with(self, other: Measurement) -> bool:
        pairs = zip(self.losses, other.losses, strict=True)
        return all(abs(mine - theirs) <= MOST_LOSS_DIFFERENCE * theirs for mine, theirs in pairs)


def _time(trainer: Trainer, steps: int) -> tuple[float, float]:
    """Seconds a step until the device has finished, and until the host has issued it."""
    trainer.synchronize()
    start = time.perf_counter()
    for _ in range(steps):
        trainer.step()
    issued = time.perf_counter()
    trainer.synchronize()
    return (time.perf_counter() - start) / steps, (issued - start) / steps


def measure(trainer: Trainer) -> Measurement:
    losses = [float(trainer.step()) for _ in range(WARM_UP_STEPS)]
    trainer.reset_peak_bytes()
    step = statistics.median(_time(trainer, STEPS_PER_RUN)[0] for _ in range(RUNS))
    # One step at a time, or the host would wait for room in the launch queue.
    host = statistics.median(_time(trainer, 1)[1] for _ in range(RUNS))
    return Measurement(losses, step, host, trainer.peak_bytes())


def _trainers(setup: Setup, compiled: bool) -> Iterator[tuple[str, Trainer]]:
    """Makes one at a time, so that each one's peak memory is its own."""
    yield "nvgpu", PaddleTrainer(setup, initial_weights(setup))
    yield "PyTorch", TorchTrainer(setup)
    if compiled:
        yield "torch.compile", TorchTrainer(setup, compiled=True)


def _kernel_table(title: str, trainer: Trainer) -> str:
    kernels = kernel_times(trainer)
    total = sum(seconds for _, _, seconds in kernels)
    launches = sum(count for _, count, _ in kernels)
    rows = [f"| `{name[:150]}` | {n} | {seconds * 1e3:.3f} |" for name, n, seconds in kernels]
    head = [f"\n| {title} | Launches | ms |", "|---|--:|--:|"]
    return "\n".join([*head, f"| All | {launches} | {total * 1e3:.3f} |", *rows[:KERNELS_LISTED]])


def write_chart(path: Path, card: str, milliseconds: dict[str, dict[str, float]]) -> None:
    title = f"Milliseconds a training step, bfloat16 autocast, {card}"
    path.write_text(bar_chart(title, milliseconds))


def print_table(
    setups: list[Setup], compiled: bool, profile: bool
) -> tuple[bool, dict[str, dict[str, float]]]:
    """Returns whether the frameworks agreed on the losses, and each step's milliseconds."""
    print("\n| Step | Framework | ms | Host ms | Peak GiB | Times nvgpu's time | Third loss |")
    print("|---|---|--:|--:|--:|--:|--:|")
    agreed, profiles, milliseconds = True, [], {}
    for setup in setups:
        results: dict[str, Measurement] = {}
        for framework, trainer in _trainers(setup, compiled):
            result = results[framework] = measure(trainer)
            agrees = result.agrees_with(results["nvgpu"])
            agreed &= agrees
            cells = [
                setup.name,
                framework,
                f"{result.step_seconds * 1e3:.1f}",
                f"{result.host_seconds * 1e3:.1f}",
                f"{result.peak_bytes / 2**30:.2f}",
                f"{result.step_seconds / results['nvgpu'].step_seconds:.2f}",
                f"{result.losses[-1]:.3f}" + ("" if agrees else ", which disagrees"),
            ]
            print("|", " | ".join(cells), "|", flush=True)
            if profile:
                profiles.append(_kernel_table(f"{setup.name}, {framework}", trainer))
            del trainer
            gc.collect()
        milliseconds[setup.name] = {name: each.step_seconds * 1e3 for name, each in results.items()}
    print(*profiles, sep="\n")
    return agreed, milliseconds
