"""A predictor's copies of ordinary arrays, beside PyTorch's of pinned memory: the bus's limit."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.frameworks import Array, Paddle, PyTorch
from benchmarks.harness import Job, Program
from benchmarks.inference import engine
from benchmarks.results import NVGPU, PYTORCH
from benchmarks.worker import Contender, Key

MEBIBYTES = (2, 8, 64)


def _contenders() -> Iterator[tuple[Key, Contender]]:
    ours, theirs = Paddle(), PyTorch()
    for size in MEBIBYTES:
        with tempfile.TemporaryDirectory() as folder:
            ours.api.jit.save(
                ours.api.nn.ReLU(), f"{folder}/model", [ours.api.static.InputSpec([None])]
            )
            predictor = engine(Path(folder, "model.json"))
        given = predictor.get_input_handle(*predictor.get_input_names())
        taken = predictor.get_output_handle(*predictor.get_output_names())
        array = np.ones(size * 2**18, np.float32)
        given.copy_from_cpu(array)
        predictor.run()
        pinned = theirs.api.from_numpy(array).pin_memory()
        stored = theirs.tensor(array)

        copies = {
            "copy_from_cpu": (
                partial(_upload, ours, predictor, array),
                partial(stored.copy_, pinned),
            ),
            "copy_to_cpu": (taken.copy_to_cpu, partial(pinned.copy_, stored)),
        }
        for name, (own, peers) in copies.items():
            yield (f"{name}, {size} MiB", NVGPU), Contender(dict, own, ours)
            yield (f"{name}, {size} MiB", PYTORCH), Contender(dict, peers, theirs)


def _upload(framework: Paddle, predictor: Any, array: Array) -> None:
    predictor.get_input_handle(*predictor.get_input_names()).copy_from_cpu(array)
    framework.synchronize()


def programs() -> list[Program]:
    return [Program("transfers", None, [Job(_contenders, (NVGPU, PYTORCH), 1.5)])]
