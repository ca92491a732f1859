"""A process that holds contenders, and runs them when it is told to."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import time
import traceback
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from benchmarks.frameworks import Array, Framework, kernel_times
from benchmarks.results import Score, rounded

Result = TypeVar("Result")
Outputs = dict[str, Array]
Key = tuple[str, str]  # a row's name and a contender's


class Worker:
    """A new interpreter, since a GPU's context does not survive a fork."""

    def __init__(self, most_seconds: float) -> None:
        self._most_seconds = most_seconds
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._pid = self._pool.submit(os.getpid)

    def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Raises if the function does, if the process dies, or if the time runs out."""
        result = self._pool.submit(function, *arguments)
        try:
            return result.result(self._most_seconds)
        finally:
            if not result.done():
                self.close()

    def close(self) -> None:
        if not self._pid.exception():
            for child in multiprocessing.active_children():
                if child.pid == self._pid.result():
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(child.pid, signal.SIGKILL)
        self._pool.shutdown()


@dataclass(frozen=True)
class Contender:
    """One way to do a row's work.

    `start` makes the first calls, and returns the outputs to compare. `call` is what is timed,
    and the reference has none. `framework` is given if a call leaves work queued on the device.
    """

    start: Callable[[], Outputs]
    call: Callable[[], object] | None = None
    framework: Framework | None = None
    bytes_moved: int = 0  # the least that a call reads and writes, if that is its limit


@dataclass
class Start:
    score: Score
    outputs: Outputs = field(default_factory=dict)
    bytes_moved: int = 0


def describe(error: BaseException) -> str:
    """Prints the traceback, and returns a line for the results."""
    traceback.print_exception(error)
    return f"{type(error).__name__}: {' '.join(str(error).split())}"[:200]


# The rest runs in the worker's process.

_contenders: dict[Key, Contender] = {}


def build(
    make: Callable[[], Iterable[tuple[Key, Contender]]], wanted: Callable[[Key], bool]
) -> None:
    _contenders.update((key, contender) for key, contender in make() if wanted(key))


def start() -> dict[Key, Start]:
    starts = {}
    for key, contender in _contenders.items():
        began = time.perf_counter()
        try:
            outputs = contender.start()
            if contender.framework:
                contender.framework.empty_cache()
            score = Score(start_seconds=rounded(time.perf_counter() - began, 2))
            starts[key] = Start(score, outputs, contender.bytes_moved)
        except Exception as error:
            starts[key] = Start(Score(error=describe(error)))
    return starts


def seconds_a_call(key: Key, calls: int) -> float:
    call, framework = _contenders[key].call, _contenders[key].framework
    assert call
    wait = framework.synchronize if framework else lambda: None
    if calls > 1:
        call()  # the processor and the card have been idle, or serving another contender
    wait()
    began = time.perf_counter()
    for _ in range(calls):
        call()
    wait()
    return (time.perf_counter() - began) / calls


def gib_held(key: Key) -> float:
    framework = _contenders[key].framework
    return framework.bytes_reserved() / 2**30 if framework else 0


def profile(key: Key) -> list[tuple[str, int, float]]:
    return kernel_times(lambda: seconds_a_call(key, 1))
