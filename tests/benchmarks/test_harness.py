"""The harness, on contenders that need no framework."""

import math
import os
import time
from concurrent import futures
from functools import partial

import numpy as np
import pytest

from benchmarks import harness
from benchmarks.harness import REFERENCE, RUNS, Job, Options, Program, job
from benchmarks.results import COMPILE, NVGPU, ONNX, PYTORCH, TO_STATIC
from benchmarks.worker import Contender, Worker


def logging(log, name, gradient=1.0):
    def call():
        with log.open("a") as file:
            print(name, file=file)

    return Contender(lambda: {"loss": np.ones(1), "gradient": np.full(3, gradient)}, call)


def crashing():
    return Contender(lambda: os._exit(3))


def two_rows(log):
    for row in ("raises", "fine"):
        yield (row, PYTORCH), logging(log, row)
        yield (row, NVGPU), logging(log, row) if row == "fine" else Contender(lambda: 1 / 0)
    yield ("fine", REFERENCE), Contender(logging(log, "", 1.25).start)


def test_contenders_take_turns_and_a_wrong_or_dead_one_has_no_speed(tmp_path):
    log = tmp_path / "log"
    jobs = [
        job("step", NVGPU, partial(logging, log, "ours"), 1),
        job("step", TO_STATIC, partial(logging, log, "wrong", 1.5), 1, tunes=True),
        job("step", ONNX, crashing, 1),
        job("step", PYTORCH, partial(logging, log, "peer"), 1, tunes=True),
    ]
    [row] = harness.measure([Program("suite", "step", jobs, calls=1)], Options(), 80)
    assert log.read_text().split() == ["ours", "wrong", "peer"] * RUNS
    assert row.scores[TO_STATIC].distances == {"loss": 0, "gradient": 0.5}
    assert "BrokenProcessPool" in row.scores[ONNX].error
    assert [name for name in row.scores if row.counts(name)] == [NVGPU, PYTORCH]
    assert row.speedup() == row.scores[PYTORCH].median / row.scores[NVGPU].median


def test_a_row_that_raises_does_not_stop_the_next_and_rows_are_picked_by_name(tmp_path):
    suite = Program(
        "ops", None, [Job(partial(two_rows, tmp_path / "log"), (NVGPU, PYTORCH), 1)], 0.001
    )
    raises, fine = harness.measure([suite], Options(), 80)
    assert raises.scores[NVGPU].error == "ZeroDivisionError: division by zero"
    assert raises.speedup() is None
    assert list(fine.scores) == [PYTORCH, NVGPU]
    assert fine.scores[NVGPU].distances["gradient"] == 0.2
    assert fine.counts(NVGPU), "it is no further from the reference than PyTorch is"
    assert [row.name for row in harness.measure([suite], Options(match="^f"), 80)] == ["fine"]


def test_a_silent_process_is_ended():
    worker = Worker(most_seconds=0.2)
    with pytest.raises(futures.TimeoutError):
        worker.run(time.sleep, 3600)
    worker.close()


def programs(*sizes):
    return [
        Program(
            "suite", str(gib), [job(str(gib), name, crashing, gib / 2) for name in (NVGPU, COMPILE)]
        )
        for gib in sizes
    ]


def test_waves_fit_the_card_and_the_processor():
    def rows(*limits):
        waves = harness.waves(programs(50, 40, 100, 20, 8), *limits)
        return [[program.row for program in wave] for wave in waves]

    assert rows(80, 16) == [["50", "20", "8"], ["40"], ["100"]]
    assert rows(80, 4) == [["50", "20"], ["40", "8"], ["100"]]


@pytest.mark.parametrize(
    ("options", "names"), [(Options(compile=False), [NVGPU]), (Options(warm=True), [COMPILE])]
)
def test_options_leave_out_processes(options, names):
    [program] = harness.chosen(programs(1), options)
    assert [name for each in program.jobs for name in each.names] == names


def test_distances():
    assert harness.distance(
        np.array([3, 9], np.uint8), np.array([6, 8], np.uint8)
    ) == pytest.approx(math.sqrt(10) / 10)
    assert harness.distance(np.array([1j]), np.array([2j])) == 0.5
    assert harness.distance(np.array(["a", "b"]), np.array(["a", "c"])) == 0.5
    assert harness.distance(np.ones(2), np.ones(3)) == math.inf
    assert not harness.distance(np.array([np.nan]), np.ones(1)) <= 1
