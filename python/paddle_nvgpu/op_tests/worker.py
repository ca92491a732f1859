"""Runs one file of tests in this process: `worker.py FILE EVENTS`.

Standard input has a JSON object: the tests to leave out as "done", and as "wanted" null or those
after which to stop. EVENTS gets a line of JSON when a test starts, and another with its outcome.
"""

from __future__ import annotations

import ctypes
import dataclasses
import json
import os
import signal
import sys
import traceback
import unittest
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn, TextIO

from paddle_nvgpu import _backend
from paddle_nvgpu.op_tests.adapting import adapt_op_test
from paddle_nvgpu.op_tests.outcomes import FAILED, PASSED, SKIPPED, Outcome

IMPORT = "(import)"
SET_PARENT_DEATH_SIGNAL = 1
LONGEST_CAUSE, LONGEST_DETAILS = 300, 6000
# Paddle puts a stack of C++ or Python frames before its message.
BEFORE_THE_MESSAGE = ("Error Message Summary:\n----------------------\n", "\n\n    ")


def _calls() -> tuple[Counter[str], Counter[str]]:
    if not _backend.loaded_backend():
        return Counter(), Counter()
    return Counter(_backend.native().kernel_calls()), Counter(_backend.native().routed_calls())


def _subject(test: Any) -> str:
    from paddle.base import core

    op_type = getattr(test, "op_type", None)
    return str(core._get_phi_kernel_name(op_type)) if isinstance(op_type, str) else ""


def _name(test: Any) -> str:
    return str(test.id()).replace("__main__.", "")


def _failure(test: str, error: BaseException) -> Outcome:
    message = str(error)
    if message.startswith("In user code:") or BEFORE_THE_MESSAGE[0] in message:
        for mark in BEFORE_THE_MESSAGE:
            message = message.rpartition(mark)[2]
    first_line = message.strip().partition("\n")[0]
    cause = f"{type(error).__name__}: {first_line}"[:LONGEST_CAUSE]
    details = "".join(traceback.format_exception(error))[-LONGEST_DETAILS:]
    return Outcome(test, FAILED, cause, details)


class _Events(unittest.TestResult):
    def __init__(self, file: TextIO) -> None:
        super().__init__()
        self._file = file
        self._current: Outcome | None = None

    def send(self, **event: Any) -> None:
        print(json.dumps(event), file=self._file, flush=True)

    def report(self, outcome: Outcome) -> None:
        """One that comes between tests is of a class's or the module's fixture."""
        if self._current is None:
            self.send(outcome=dataclasses.asdict(outcome))
        elif self._current.status != FAILED:
            self._current = dataclasses.replace(outcome, test=self._current.test)

    def startTest(self, test: unittest.TestCase) -> None:
        self.send(started=_name(test))
        self._current, self._before = Outcome(_name(test), PASSED), _calls()

    def stopTest(self, test: unittest.TestCase) -> None:
        outcome, self._current = self._current, None
        if outcome is None:  # Python 3.12.1 does not start a test that it skips
            return
        outcome.subject = _subject(test)
        outcome.kernels, outcome.routed = (
            sorted(now - then) for now, then in zip(_calls(), self._before, strict=True)
        )
        self.report(outcome)

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        self.report(_failure(_name(test), err[1]))

    addFailure = addError

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        if err:
            self.addError(test, err)

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        self.report(Outcome(_name(test), SKIPPED, str(reason)))

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        self.report(Outcome(_name(test), FAILED, "it was expected to fail"))


def _cases(suite: Any) -> Iterator[unittest.TestCase]:
    for each in suite:
        yield from _cases(each) if isinstance(each, unittest.TestSuite) else [each]


def _run(module: ModuleType, request: dict[str, Any], events: _Events) -> None:
    done = set(request["done"])
    tests = list(_cases(unittest.defaultTestLoader.loadTestsFromModule(module)))
    if request["wanted"] is not None:  # the earlier ones run too, since they leave modes set
        wanted = set(request["wanted"])
        while tests and _name(tests[-1]) not in wanted:
            tests.pop()
    unittest.TestSuite(test for test in tests if _name(test) not in done).run(events)


def main(path: Path, events: _Events) -> NoReturn:
    """The file runs as a script, since many choose static mode just before `unittest.main`."""
    request = json.load(sys.stdin)
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = str(path)
    sys.argv, sys.path[0] = [str(path)], str(path.parent)

    def finish() -> NoReturn:
        events.send(finished=True)
        os._exit(0)  # a test may have left a thread that never ends

    def run_tests(*_: Any, **__: Any) -> NoReturn:
        adapt_op_test()
        _calls()  # which imports Paddle, outside any test's time
        _run(module, request, events)
        finish()

    vars(unittest)["main"] = run_tests
    events.send(started=IMPORT)
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except unittest.SkipTest as reason:
        events.report(Outcome(IMPORT, SKIPPED, str(reason)))
        finish()
    except (Exception, SystemExit) as error:
        events.report(_failure(IMPORT, error))
        finish()
    run_tests()


if __name__ == "__main__":
    ctypes.CDLL(None).prctl(SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)  # if the command is killed
    _this_module = sys.modules[__name__]  # or its names would be freed when the test's replaces it
    with open(sys.argv[2], "a") as _file:
        main(Path(sys.argv[1]), _Events(_file))
