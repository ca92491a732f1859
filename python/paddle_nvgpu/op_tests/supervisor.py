"""Runs a file of tests in a process of its own, and goes on after a crash or a hang."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from paddle_nvgpu import _alias
from paddle_nvgpu.op_tests import worker
from paddle_nvgpu.op_tests.outcomes import FAILED, Outcome

# A bad index then raises in its own op, as the tests expect, and not in a later test.
ON_THE_DEVICE = {_alias.SWITCH: "1", "NVGPU_SYNC_OPS": "1"}
ON_THE_CPU = {_alias.SWITCH: "0", "NVGPU_EMULATE": "0", "CUDA_VISIBLE_DEVICES": ""}
POLL_SECONDS = 0.05
BETWEEN_TESTS = "(between tests)"
# A fixture that kills every worker would otherwise be tried for ever.
MOST_STARTS_WITHOUT_A_TEST = 2
# Paddle runs these tests with TF32 off, which their tolerances assume.
DEFAULT_SETTINGS = {"OMP_NUM_THREADS": "1", "NVIDIA_TF32_OVERRIDE": "0"}


@dataclass
class _Progress:
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    running: str = worker.IMPORT
    is_finished: bool = False
    _partial_line: bytes = b""

    def read(self, events: IO[bytes]) -> bool:
        """Returns whether anything has happened."""
        *lines, self._partial_line = (self._partial_line + events.read()).split(b"\n")
        for event in map(json.loads, lines):
            self.running = event.get("started", BETWEEN_TESTS)
            self.is_finished = "finished" in event
            if "outcome" in event:
                self.outcomes[event["outcome"]["test"]] = Outcome(**event["outcome"])
        return bool(lines)


@dataclass
class Supervisor:
    seconds_for_a_test: float
    is_stopped: threading.Event = field(default_factory=threading.Event)

    def run(self, path: Path, on_cpu: bool, wanted: list[str] | None = None) -> dict[str, Outcome]:
        outcomes: dict[str, Outcome] = {}
        idle_starts = 0
        while idle_starts < MOST_STARTS_WITHOUT_A_TEST and not self.is_stopped.is_set():
            request = {"done": list(outcomes), "wanted": wanted}
            progress = self._start(path, ON_THE_CPU if on_cpu else ON_THE_DEVICE, request)
            has_advanced = progress.outcomes.keys() - {*outcomes, BETWEEN_TESTS, worker.IMPORT}
            idle_starts = 0 if has_advanced else idle_starts + 1
            outcomes |= progress.outcomes
            if progress.is_finished:
                break
        return outcomes

    def _start(self, path: Path, settings: dict[str, str], request: object) -> _Progress:
        with (
            tempfile.NamedTemporaryFile() as events,
            tempfile.TemporaryFile("w+") as question,
            tempfile.TemporaryFile() as log,
        ):
            json.dump(request, question)
            question.seek(0)
            process = subprocess.Popen(
                [sys.executable, "-m", worker.__name__, path, events.name],
                stdin=question,
                stdout=log,
                stderr=log,
                cwd=path.parent,  # Paddle's tests find their helpers by relative paths
                env=DEFAULT_SETTINGS | os.environ | settings,
                start_new_session=True,
            )
            progress = _Progress()
            try:
                cause = self._watch(process, events, progress)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            if not progress.is_finished:
                log.seek(max(0, log.seek(0, os.SEEK_END) - worker.LONGEST_DETAILS))
                details = log.read().decode(errors="replace")
                progress.outcomes[progress.running] = Outcome(
                    progress.running, FAILED, cause, details
                )
            return progress

    def _watch(
        self, process: subprocess.Popen[bytes], events: IO[bytes], progress: _Progress
    ) -> str:
        """Returns how the process ended."""
        last_event = time.monotonic()
        while not self.is_stopped.wait(POLL_SECONDS):
            status = process.poll()
            if progress.read(events):
                last_event = time.monotonic()
            if status is not None:
                ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
                return f"the process ended: {ending}"
            if time.monotonic() - last_event > self.seconds_for_a_test:
                return f"it was stopped after {self.seconds_for_a_test:g} seconds"
        return "it was interrupted"
