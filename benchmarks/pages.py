"""PaddleOCR's time inside its predictors, on its first page, and with many processes."""

from __future__ import annotations

import importlib
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import paddle_nvgpu

from benchmarks import ocr
from benchmarks.frameworks import Array, Paddle
from benchmarks.inference import engine
from benchmarks.ocr_pages import draw_page
from benchmarks.results import NVGPU, OP_BY_OP, Row, rounded
from benchmarks.worker import Worker

PAGES, WARM_PAGES, PAGES_FOR_EACH_PROCESS = 10, 2, 24
MOST_SECONDS = 300
# Without the compiler and without the pinned pool.
SETTINGS = {NVGPU: {}, OP_BY_OP: {"NVGPU_OPTIMIZE": "0", "NVGPU_PINNED_MIB": "0"}}
PADDLEX = "paddlex.inference.models"
# PaddleX has their architectures, and these are their default sizes. The weights are random.
V6 = {
    "det": ("text_detection.modeling.pp_ocrv6_medium_det", "PPOCRV6MediumDet", None),
    "rec": ("text_recognition.modeling.pp_ocrv6_small_rec", "PPOCRV6SmallRec", 48),
}

_read: Callable[[Any], list[str]]
_share: list[Array]


def _page(seed: int) -> Array:
    return np.asarray(draw_page(seed)[0])


def _import(name: str) -> None:
    os.environ.update(SETTINGS[name])
    paddle_nvgpu.alias_gpu()
    importlib.import_module("paddleocr")


def _first_page(models: Path | None) -> float:
    """Seconds from making the reader to its first text, with no kernel in the cache."""
    global _read
    page = _page(0)
    os.environ["NVGPU_CACHE_MIB"] = "0"
    began = time.perf_counter()
    _read = ocr.reader("gpu", models)
    _read(page)
    seconds = time.perf_counter() - began
    paddle_nvgpu.wait_for_kernels()
    return seconds


def export_v6(folder: Path) -> None:
    paddle = Paddle().api
    for stage, (module, name, height) in V6.items():
        kind = getattr(importlib.import_module(f"{PADDLEX}.{module}"), name)
        whole = kind(kind.config_class())
        network = paddle.nn.Sequential(whole.model, whole.head)
        network.eval()
        spec = paddle.static.InputSpec([None, 3, height, None], "float32", "x")
        paddle.jit.save(network, str(folder / stage), [spec])


def _inside_predictors(v6: Path | None) -> tuple[float, list[str]]:
    """A page's milliseconds there, and all the text.

    Random weights find no text, so the v6 networks get the inputs of the real ones.
    """
    runner = importlib.import_module(
        f"{PADDLEX}.runners.paddle_static.runner"
    ).PaddleRunnerChainLegacy
    usual = runner.__call__
    seconds: list[float] = []
    others = {stage: runner(engine(v6 / f"{stage}.json")) for stage in V6} if v6 else {}

    def timed(self: Any, inputs: Any) -> Any:
        chosen = others.get("rec" if inputs[0].shape[2] == V6["rec"][2] else "det", self)
        began = time.perf_counter()
        outputs = usual(chosen, inputs)
        seconds[-1] += time.perf_counter() - began
        return outputs if chosen is self else usual(self, inputs)

    runner.__call__, text = timed, []
    try:
        for seed in range(WARM_PAGES + PAGES):
            seconds.append(0.0)
            text += _read(_page(1 + seed))
            paddle_nvgpu.wait_for_kernels()
    finally:
        runner.__call__ = usual
    return 1e3 * statistics.mean(seconds[WARM_PAGES:]), text


def _import_for_a_share() -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    _import(NVGPU)
    importlib.import_module("cv2").setNumThreads(1)


def _prepare_share(models: Path | None, number: int) -> None:
    global _read, _share
    _read = ocr.reader("gpu", models)
    pages = [_page(100 * number + seed) for seed in range(WARM_PAGES + PAGES_FOR_EACH_PROCESS)]
    for page in pages[:WARM_PAGES]:
        _read(page)
        paddle_nvgpu.wait_for_kernels()
    _share = pages[WARM_PAGES:]


def _read_share() -> None:
    for page in _share:
        _read(page)


def _together(workers: Iterable[Worker], work: Callable[[Worker], object]) -> None:
    with ThreadPoolExecutor(ocr.THREADS + len(SETTINGS)) as threads:
        list(threads.map(work, workers))


def _prepare_team(team: list[Worker], models: Path | None) -> None:
    """One fills the cache of kernels for the others."""
    _together(team, lambda each: each.run(_import_for_a_share))
    team[0].run(_prepare_share, models, 0)
    _together(team[1:], lambda each: each.run(_prepare_share, models, team.index(each)))


def _prepare(single: dict[str, Worker], team: list[Worker], models: Path | None, v6: Path) -> None:
    with ThreadPoolExecutor(len(single) + 1) as threads:
        waiting = [threads.submit(each.run, _import, name) for name, each in single.items()]
        waiting.append(threads.submit(_prepare_team, team, models))
        export_v6(v6)
        for future in waiting:
            future.result()


def _pages_a_second(team: list[Worker]) -> float:
    began = time.perf_counter()
    _together(team, lambda each: each.run(_read_share))
    return len(team) * PAGES_FOR_EACH_PROCESS / (time.perf_counter() - began)


def pages(models: Path | None) -> list[Row]:
    workers = {name: Worker(MOST_SECONDS) for name in SETTINGS}
    team = [Worker(MOST_SECONDS) for _ in range(ocr.THREADS)]
    with tempfile.TemporaryDirectory() as folder:
        try:
            _prepare(workers, team, models, Path(folder))
            rate = _pages_a_second(team)
            first = {name: each.run(_first_page, models) for name, each in workers.items()}
            v4, v6 = (
                {name: each.run(_inside_predictors, networks) for name, each in workers.items()}
                for networks in (None, Path(folder))
            )
        finally:
            _together([*workers.values(), *team], Worker.close)
    figures: dict[str, dict[str, Any]] = {
        "a page's ms inside the predictors, PP-OCRv4": {name: v4[name][0] for name in workers},
        "the same with PP-OCRv6's networks": {name: v6[name][0] for name in workers},
        "seconds to the first page's text, with an empty cache": first,
        f"pages a second, in {ocr.THREADS} processes": {NVGPU: rate},
    }
    rows = [
        Row("pages", name, figures={key: rounded(value) for key, value in each.items()})
        for name, each in figures.items()
    ]
    if v4[NVGPU][1] != v4[OP_BY_OP][1] or not v4[NVGPU][1]:
        raise AssertionError("the compiled models read another text than op by op")
    return rows
