"""The command line: choosing the files, running them side by side, and the report."""

from __future__ import annotations

import argparse
import concurrent.futures
import contextlib
import dataclasses
import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from paddle_nvgpu.op_tests.outcomes import FAILED, OUR_FAILURES, Outcome, Verdict, verdict
from paddle_nvgpu.op_tests.supervisor import Supervisor

# Each process holds a CUDA context.
MOST_JOBS_BY_DEFAULT = 8
OP_IN_NAME = re.compile(r"_ops?(_|$)")


class Result(NamedTuple):
    file: Path
    verdict: Verdict
    outcome: Outcome
    control: Outcome | None

    def as_json(self) -> str:
        head = {"file": str(self.file), "verdict": self.verdict.value}
        control = {"cause_on_cpu": self.control.cause if self.control else ""}
        return json.dumps(head | dataclasses.asdict(self.outcome) | control)


def _is_about_an_op(path: Path) -> bool:
    return bool(OP_IN_NAME.search(path.stem)) or b"op_test" in path.read_bytes()


def _files(arguments: argparse.Namespace) -> list[Path]:
    found: list[Path] = []
    for path in arguments.paths:
        if not path.exists():
            arguments.parser.error(f"there is no file or folder {path}")
        inside = sorted(path.glob("test_*.py")) if path.is_dir() else [path]
        if not (chosen := [f for f in inside if not arguments.only_ops or _is_about_an_op(f)]):
            arguments.parser.error(f"{path} has no test_*.py{' about an op' if inside else ''}")
        found += chosen
    return list(dict.fromkeys(found))


def _judge(supervisor: Supervisor, file: Path) -> list[Result]:
    outcomes = supervisor.run(file.absolute(), on_cpu=False)
    failed = [name for name, outcome in outcomes.items() if outcome.status == FAILED]
    # A fixture's failure names no test, so it needs the whole file.
    wanted = None if any("(" in name for name in failed) else failed
    controls = supervisor.run(file.absolute(), on_cpu=True, wanted=wanted) if failed else {}
    return [
        Result(file, verdict(outcome, controls.get(name)), outcome, controls.get(name))
        for name, outcome in outcomes.items()
    ]


def _summarise(results: list[Result]) -> None:
    for result in sorted(results, key=lambda result: result.file):
        if result.verdict in OUR_FAILURES:
            print(f"{result.file.name}::{result.outcome.test}\n    {result.outcome.cause}")
            if result.verdict is Verdict.FAILS_OTHERWISE and result.control:
                print(f"    on the CPU: {result.control.cause}")
    counts = Counter(result.verdict for result in results)
    for kind in Verdict:
        print(f"{counts[kind]:7} {kind.value}")


def _run(arguments: argparse.Namespace) -> int:
    if arguments.jobs < 1 or not arguments.timeout > 0:
        arguments.parser.error("--jobs and --timeout must be positive")
    files = _files(arguments)
    # With no device, every test would pass on the CPU.
    check = [sys.executable, "-m", "paddle_nvgpu", "run", sys.executable, "-c", "import paddle"]
    if (checked := subprocess.run(check, capture_output=True, text=True)).returncode:
        sys.exit(checked.stderr.strip())

    supervisor, results = Supervisor(arguments.timeout), []
    with contextlib.ExitStack() as stack:
        try:
            report = stack.enter_context(open(arguments.report or os.devnull, "w"))
        except OSError as error:
            arguments.parser.error(f"cannot write the report: {error}")
        pool = stack.enter_context(concurrent.futures.ThreadPoolExecutor(arguments.jobs))
        stack.callback(supervisor.is_stopped.set)
        jobs = {pool.submit(_judge, supervisor, file): file for file in files}
        for done, job in enumerate(concurrent.futures.as_completed(jobs), 1):
            results += (new := job.result())
            report.writelines(f"{result.as_json()}\n" for result in new)
            report.flush()
            ours = sum(result.verdict in OUR_FAILURES for result in new)
            note = f", {ours} to look at" if ours else ""
            line = f"[{done}/{len(files)}] {jobs[job].name}: {len(new)} tests{note}"
            print(line, file=sys.stderr)
    _summarise(results)
    return int(any(result.verdict in OUR_FAILURES for result in results))


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    summary = "run Paddle's op tests on the device, and what fails on the CPU too"
    parser = subparsers.add_parser("op-tests", help=summary, description=summary)
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a file, or a folder of test_*.py"
    )
    parser.add_argument(
        "--only-ops",
        action="store_true",
        help="leave out the files that neither have _op in their name nor use op_test",
    )
    parser.add_argument(
        "-j",
        "--jobs",
        type=int,
        default=min(len(os.sched_getaffinity(0)), MOST_JOBS_BY_DEFAULT),
        help="how many files run at once (default: %(default)s)",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=120,
        metavar="SECONDS",
        help="how long one test may take (default: %(default)s)",
    )
    parser.add_argument("--report", metavar="FILE", help="write a line of JSON for each test")
    parser.set_defaults(run=_run, parser=parser)
