"""python -m benchmarks.ocr: PaddleOCR's pages a second, on the GPU and on Paddle's CPU.

Each device reads the same pages in a new process. No two pages are the same size, so a warm
reader still meets only shapes that are new to it.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.ocr_pages import draw_page

READER = Path(__file__).with_name("ocr_reader.py")
THREADS = len(os.sched_getaffinity(0))
# PaddleOCR's default, oneDNN, raises NotImplementedError in Paddle 3.3.1.
PLAIN_CPU = {"enable_mkldnn": False, "cpu_threads": THREADS}
# It does run under Paddle's old IR, which cannot read today's models.
ONEDNN_CPU = {
    "engine": "paddle_static",
    "engine_config": {"run_mode": "mkldnn", "enable_new_ir": False, "cpu_threads": THREADS},
}


@dataclass(frozen=True)
class Reading:
    clock: list[float]  # at the start, once the models are loaded, and after each page
    texts: list[list[str]]

    def warm(self) -> float:
        return (len(self.texts) - 1) / (self.clock[-1] - self.clock[2])


def read(device: str, pages: Sequence[Path], models: Path | None, **options: Any) -> Reading:
    """On "gpu", an op with no native kernel is an error."""
    report = pages[0].with_name("report.json")
    command = [READER, report, device, *pages, "--options", json.dumps(options)]
    if models:
        command += ["--models", models]
    if device == "gpu":
        command = ["-m", "paddle_nvgpu", "run", *command]
    done = subprocess.run(
        [sys.executable, *map(str, command)],
        env=os.environ | {"FLAGS_enable_api_kernel_fallback": "0"},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"PaddleOCR failed on the {device}:\n{done.stderr}")
    return Reading(**json.loads(report.read_text()))


def print_row(name: str, reading: Reading, gpu: Reading) -> None:
    start, loaded, first = reading.clock[:3]
    pages = zip(reading.texts, gpu.texts, strict=True)
    same = sum(a == b for page, ours in pages for a, b in zip(page, ours, strict=False))
    print(
        f"| {name} | {loaded - start:.1f} | {1 / (first - loaded):.2f} | {reading.warm():.2f} "
        f"| {gpu.warm() / reading.warm():.1f} | {same} of {sum(map(len, reading.texts))} |",
        flush=True,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=8, help="the first is cold, the rest warm")
    parser.add_argument(
        "--models",
        type=Path,
        help="a folder with a NAME_det and a NAME_rec model (default: PaddleOCR downloads its own)",
    )
    arguments = parser.parse_args()
    models = arguments.models
    if arguments.pages < 2:
        parser.error(f"--pages must be at least 2, not {arguments.pages}")

    with tempfile.TemporaryDirectory() as folder:
        pages = [Path(folder, f"{number}.png") for number in range(arguments.pages)]
        for number, page in enumerate(pages):
            draw_page(page, seed=number)
        gpu = read("gpu", pages, models)
        print(
            "| Device | Load, s | Cold pages/s | Warm pages/s | GPU's lead | Lines as on the GPU |"
        )
        print("|---|--:|--:|--:|--:|--:|")
        print_row("nvgpu", gpu, gpu)
        cpu = read("cpu", pages, models, **PLAIN_CPU)
        print_row(f"CPU, {THREADS} threads", cpu, gpu)
        if models and any(models.glob("*/*.pdmodel")):
            print_row("CPU, oneDNN, old IR", read("cpu", pages, models, **ONEDNN_CPU), gpu)
    return 0 if gpu.texts == cpu.texts else 1


if __name__ == "__main__":
    sys.exit(main())
