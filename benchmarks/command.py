"""What the benchmarks' commands share: options, saving each result as it comes, and the verdict."""

from __future__ import annotations

import argparse
import datetime
import importlib.metadata
import itertools
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks import harness, results, tables
from benchmarks.harness import Options, Program
from benchmarks.results import Row, Score
from benchmarks.worker import Worker, describe

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ("paddlepaddle", "torch", "transformers", "onnxruntime-gpu", "paddleocr")
# A function that makes rows of plain figures, in a process of its own and with the card to itself.
Count = Callable[[], list[Row]]


def _pattern(text: str) -> str:
    try:
        return re.compile(text).pattern
    except re.error as error:
        raise argparse.ArgumentTypeError(f"'{text}' is not a regular expression: {error}") from None


def parser(description: str | None) -> argparse.ArgumentParser:
    new = argparse.ArgumentParser(description=description)
    add = new.add_argument
    add("--match", type=_pattern, default="", help="a regular expression for the rows' names")
    add("--results", type=Path, default=ROOT / "build/benchmarks.jsonl", help="the file to add to")
    add("--compile", action=argparse.BooleanOptionalAction, default=True, help="torch.compile too")
    add("--warm", action="store_true", help="only fill torch.compile's cache, and time nothing")
    add("--profile", action="store_true", help="list each contender's kernels")
    add("--chart", type=Path, help="draw the training steps in this SVG file")
    add("--timeout", type=float, default=900, help="seconds before a silent process is given up")
    add("--commit", help="what to record as measured (default: git's description of the checkout)")
    return new


def _output(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.strip()


def card() -> tuple[str, str, float]:
    """Its name, its driver, and its free GiB."""
    query = "--query-gpu=name,driver_version,memory.free"
    name, driver, mib = _output(
        "nvidia-smi", "--id=0", query, "--format=csv,noheader,nounits"
    ).split(", ")
    return name, driver, float(mib) / 1024


def _describe_run(name: str, driver: str, commit: str | None) -> dict[str, str]:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    installed = (
        found for each in PACKAGES for found in importlib.metadata.distributions(name=each)
    )
    return {
        "date": datetime.date.today().isoformat(),
        "commit": commit or _output("git", "describe", "--always", "--dirty"),
        "card": name,
        "driver": driver,
        "processor": f"{processor}, {len(os.sched_getaffinity(0))} cores",
        **{each.name.replace("_", "-"): each.version for each in installed},
    }


def _count(counts: Sequence[Count], options: Options) -> Iterator[Row]:
    for count in counts:
        worker = Worker(options.most_seconds)
        try:
            yield from worker.run(count)
        except Exception as error:
            name = getattr(count, "func", count).__name__
            yield Row(name, name, {results.NVGPU: Score(error=describe(error))})
        finally:
            worker.close()


def run(
    arguments: argparse.Namespace,
    programs: list[Program],
    counts: Sequence[Count] = (),
    needs_gpu: bool = True,
) -> int:
    """Returns 1 if a contender failed or disagreed, or if no row was chosen."""
    from paddle_nvgpu._backend import has_gpu

    if has_gpu():
        name, driver, free_gib = card()
    elif needs_gpu:
        sys.exit("The benchmarks need a GPU.")
    else:
        os.environ["NVGPU_EMULATE"] = "1"
        name, driver, free_gib = "the emulator", "none", 0
    this_run = _describe_run(name, driver, arguments.commit)
    options = Options(
        arguments.match, arguments.compile, arguments.warm, arguments.profile, arguments.timeout
    )
    counted = _count(() if options.warm else counts, options)
    rows = []
    for row in itertools.chain(harness.measure(programs, options, free_gib), counted):
        row.run = this_run
        results.append(arguments.results, row)
        rows.append(row)
    if options.warm:
        return 0
    if not rows:
        sys.exit(f"No row matches '{options.match}'.")
    print(tables.everything(rows), f"\nSaved in {arguments.results}")
    if arguments.chart:
        arguments.chart.write_text(tables.training_chart(rows), "utf-8")
    sound = (all(map(row.counts, row.scores)) and not row.figures.get("failed") for row in rows)
    return 0 if all(sound) else 1
