"""python -m benchmarks [SUITE ...] [--match PATTERN]: prints a Markdown table per suite."""

from __future__ import annotations

import argparse
import re
import statistics
import sys
from collections.abc import Iterable
from pathlib import Path

import torch

from benchmarks import (
    attention_ops,
    everyday_ops,
    first_ops,
    fourier,
    indexing_ops,
    layer_ops,
    linear_algebra,
    math_ops,
    tiny_ops,
    training,
    training_ops,
    vision_ops,
)
from benchmarks.harness import Case, copy_bandwidth, disagreement, seconds_each, use_gpu
from benchmarks.training_setup import SETUPS

SUITES = {
    "first": first_ops.cases,
    "everyday": everyday_ops.cases,
    "tiny": tiny_ops.cases,
    "math": math_ops.cases,
    "layers": layer_ops.cases,
    "linalg": linear_algebra.cases,
    "fft": fourier.cases,
    "attention": attention_ops.cases,
    "updates": training_ops.cases,
    "vision": vision_ops.cases,
    "indexing": indexing_ops.cases,
}
SUITE_NAMES = [*SUITES, "training"]
# Wide enough for bfloat16, which PyTorch sometimes sums in its own precision.
MOST_DISAGREEMENT = 0.05


def print_table(cases: Iterable[Case], bandwidth: float) -> bool:
    """Returns whether the frameworks agreed on every result."""
    print("\n| Op | nvgpu ms | PyTorch ms | Times as fast | Share of copy bandwidth |")
    print("|---|--:|--:|--:|--:|")
    ratios, agreed = [], True
    for case in cases:
        if not (distance := disagreement(case)) <= MOST_DISAGREEMENT:
            print(f"| {case.name} | the results differ by {distance:.2g} | | | |")
            agreed = False
            continue
        ours, theirs = seconds_each(case.ours, case.theirs)
        ratios.append(theirs / ours)
        share = f"{case.bytes_moved / ours / bandwidth:.0%}" if case.bytes_moved else ""
        times = f"{ours * 1e3:.3g} | {theirs * 1e3:.3g}"
        print(f"| {case.name} | {times} | {ratios[-1]:.2f} | {share} |", flush=True)
    if ratios:
        print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}, least {min(ratios):.2f}")
    return agreed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITE_NAMES)}")
    parser.add_argument("--match", default="", help="a regular expression for the ops' names")
    parser.add_argument("--compile", action="store_true", help="train with torch.compile too")
    parser.add_argument("--profile", action="store_true", help="list a training step's kernels")
    parser.add_argument("--chart", type=Path, help="draw the training steps in this SVG file")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITE_NAMES):
        parser.error(f"there is no suite {', '.join(sorted(unknown))}")
    try:
        match = re.compile(arguments.match).search
    except re.error as error:
        parser.error(f"--match '{arguments.match}' is not a regular expression: {error}")

    use_gpu()
    bandwidth = copy_bandwidth()
    card = torch.cuda.get_device_name()
    print(f"{card}, PyTorch {torch.__version__}, copy {bandwidth / 1e12:.2f} TB/s")
    agreed = True
    for suite in arguments.suites or SUITE_NAMES:
        if suite == "training":
            setups = [setup for setup in SETUPS if match(setup.name)]
            losses_agree, times = training.print_table(setups, arguments.compile, arguments.profile)
            agreed &= losses_agree
            if arguments.chart and times:
                training.write_chart(arguments.chart, card, times)
            continue
        chosen = (case for case in SUITES[suite]() if match(case.name))
        agreed &= print_table(chosen, bandwidth)
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
