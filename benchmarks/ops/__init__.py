"""Suites of single ops. Each module has `cases()`, and runs both frameworks in one process."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Job, Program
from benchmarks.results import COMPILE, NVGPU, PYTORCH
from benchmarks.worker import Contender, Key

# With the GiB that each needs.
SUITES = {
    "first": 13,
    "everyday": 12,
    "tiny": 1,
    "math": 7,
    "layers": 5,
    "attention": 7,
    "packed": 6,
    "updates": 18,
    "indexing": 5,
    "vision": 9,
    "linalg": 3,
    "fft": 8,
}
# Suites in which torch.compile could only call the same library, or would add to the host's time.
NOT_COMPILED = ("tiny", "attention", "packed", "linalg", "fft")


def _contenders(suite: str) -> Iterator[tuple[Key, Contender]]:
    from benchmarks.ops.case import contenders

    for case in importlib.import_module(f"{__name__}.{suite}").cases():
        for name, contender in contenders(case):
            if name != COMPILE or suite not in NOT_COMPILED:
                yield (case.title, name), contender


def programs(suite: str) -> list[Program]:
    names = (NVGPU, PYTORCH) if suite in NOT_COMPILED else (NVGPU, PYTORCH, COMPILE)
    job = Job(partial(_contenders, suite), names, SUITES[suite])
    return [Program(suite, None, [job], run_seconds=0.004)]
