"""Prepares contenders side by side, then compares their outputs and times them in turns."""

from __future__ import annotations

import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from benchmarks import worker
from benchmarks.frameworks import Array
from benchmarks.results import COMPILE, PEERS, Row, Score, rounded
from benchmarks.worker import Contender, Key, Start, Worker

# The contender that is not timed, whose outputs the others are compared with.
REFERENCE = "reference"
RUNS = 5
KERNELS_LISTED = 30


@dataclass(frozen=True)
class Job:
    """The contenders that one process holds. `make` is called there, so it must pickle."""

    make: Callable[[], Iterable[tuple[Key, Contender]]]
    names: tuple[str, ...]
    gib: float  # about how much of the card it needs
    # Its first calls time cuDNN's algorithms, so they must not overlap with others that do.
    tunes: bool = False


@dataclass(frozen=True)
class Program:
    """Jobs that are timed against each other: one `row`, or with no name a suite of ops."""

    suite: str
    row: str | None
    jobs: Sequence[Job]
    run_seconds: float = 0.05
    calls: int | None = None  # in a run, where all must meet the same series of inputs


@dataclass(frozen=True)
class Options:
    match: str = ""
    compile: bool = True
    warm: bool = False  # only make torch.compile's first calls
    profile: bool = False
    most_seconds: float = 900  # for one request to a process

    def wants_row(self, row: str) -> bool:
        return bool(re.search(self.match, row))

    def wants_contender(self, name: str) -> bool:
        return self.compile if name == COMPILE else not self.warm

    def wants(self, key: Key) -> bool:
        return self.wants_row(key[0]) and self.wants_contender(key[1])


def _only(key: Key, make: Callable[[], Contender]) -> list[tuple[Key, Contender]]:
    return [(key, make())]


def job(row: str, name: str, make: Callable[[], Contender], gib: float, tunes: bool = False) -> Job:
    """A contender with a process to itself."""
    return Job(partial(_only, (row, name), make), (name,), gib, tunes)


def distance(values: Array, reference: Array) -> float:
    """Relative, in the 2-norm. Of text, the share of lines that differ."""
    if values.shape != reference.shape:
        return math.inf
    if values.dtype.kind == "U":
        return float(np.mean(values != reference))
    wide = reference.astype(np.promote_types(reference.dtype, np.float64))
    apart = float(np.linalg.norm(values - wide))
    return apart / max(float(np.linalg.norm(wide)), sys.float_info.min)


@dataclass
class _Process:
    program: Program
    job: Job
    worker: Worker
    starts: dict[Key, Start] = field(default_factory=dict)
    failed: bool = False

    def _fail(self, error: Exception) -> None:
        row, score = self.program.row or self.program.suite, Score(error=worker.describe(error))
        self.starts = {(row, name): Start(replace(score)) for name in self.job.names}
        self.failed = True

    def build(self, options: Options) -> None:
        try:
            self.worker.run(worker.build, self.job.make, options.wants)
        except Exception as error:
            self._fail(error)

    def start(self) -> None:
        try:
            if not self.failed:
                self.starts = self.worker.run(worker.start)
        except Exception as error:
            self._fail(error)


def _prepare(processes: list[_Process], options: Options) -> None:
    with ThreadPoolExecutor(len(processes)) as threads, ThreadPoolExecutor(1) as one_at_a_time:

        def prepare(process: _Process) -> None:
            process.build(options)
            if process.job.tunes and not options.warm:
                one_at_a_time.submit(process.start).result()
            else:
                process.start()
            if options.warm:
                process.worker.close()

        list(threads.map(prepare, processes))


def _compare(starts: dict[str, Start]) -> None:
    """With the reference, or else with the first peer."""
    usable = [starts[n] for n in (REFERENCE, *PEERS) if n in starts and not starts[n].score.error]
    for start in starts.values():
        if usable and not start.score.error:
            start.score.distances = {
                name: rounded(distance(start.outputs.get(name, np.empty(0)), expected), 2)
                for name, expected in usable[0].outputs.items()
            }


def _take_turns(program: Program, row: Row, workers: dict[str, Worker]) -> None:
    calls = dict.fromkeys(row.scores, program.calls)
    for _ in range(RUNS):
        for name, score in row.scores.items():
            if score.error:
                continue
            time = partial(workers[name].run, worker.seconds_a_call, (row.name, name))
            try:
                if calls[name] is None:
                    time(1)  # fills the allocator's cache
                    calls[name] = math.ceil(program.run_seconds / time(1))
                score.ms.append(rounded(1e3 * time(calls[name])))
                if program.row and len(score.ms) == RUNS:
                    score.gib = rounded(workers[name].run(worker.gib_held, (row.name, name)), 3)
            except Exception as error:
                score.error = worker.describe(error)


def _print_kernels(title: str, kernels: list[tuple[str, int, float]]) -> None:
    total = ("All", sum(count for _, count, _ in kernels), sum(ms for _, _, ms in kernels))
    print(f"\n| {title} | Launches | ms |\n|---|--:|--:|")
    for name, count, ms in (total, *kernels[:KERNELS_LISTED]):
        print(f"| `{name[:150]}` | {count} | {ms:.3f} |")


def _measure(program: Program, processes: list[_Process], options: Options) -> Iterator[Row]:
    holders = {key: process for process in processes for key in process.starts}
    for name in dict.fromkeys(row for row, _ in holders):
        held = {key[1]: process for key, process in holders.items() if key[0] == name}
        starts = {each: process.starts[name, each] for each, process in held.items()}
        _compare(starts)
        row = Row(program.suite, name, {n: s.score for n, s in starts.items() if n != REFERENCE})
        if bytes_moved := max(start.bytes_moved for start in starts.values()):
            row.figures["bytes"] = bytes_moved
        _take_turns(program, row, {each: process.worker for each, process in held.items()})
        yield row
        for each in filter(row.counts, row.scores if options.profile else ()):
            _print_kernels(f"{name}, {each}", held[each].worker.run(worker.profile, (name, each)))


def chosen(programs: Iterable[Program], options: Options) -> Iterator[Program]:
    for program in programs:
        jobs = [job for job in program.jobs if any(map(options.wants_contender, job.names))]
        if jobs and (program.row is None or options.wants_row(program.row)):
            yield replace(program, jobs=jobs)


def waves(programs: Iterable[Program], gib: float, processes: int) -> list[list[Program]]:
    """Groups of programs that fit the card and the processor together."""

    def fits(wave: list[Program]) -> bool:
        jobs = [job for program in wave for job in program.jobs]
        return sum(job.gib for job in jobs) <= gib and len(jobs) <= processes

    groups: list[list[Program]] = []
    for program in programs:
        if wave := next((wave for wave in groups if fits([*wave, program])), None):
            wave.append(program)
        else:
            groups.append([program])
    return groups


def measure(programs: Iterable[Program], options: Options, gib: float) -> Iterator[Row]:
    """Importing and compiling take far longer than timing, so a wave does them in parallel."""
    for wave in waves(chosen(programs, options), gib, len(os.sched_getaffinity(0))):
        processes = [
            _Process(program, job, Worker(options.most_seconds))
            for program in wave
            for job in program.jobs
        ]
        print("Preparing", "; ".join(each.row or each.suite for each in wave), file=sys.stderr)
        try:
            _prepare(processes, options)
            for program in () if options.warm else wave:
                yield from _measure(
                    program, [p for p in processes if p.program is program], options
                )
        finally:
            with ThreadPoolExecutor(len(processes)) as threads:
                list(threads.map(lambda process: process.worker.close(), processes))
