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

from benchmarks.ocr_pages import draw_page

READER = Path(__file__).with_name("ocr_reader.py")
# PaddleOCR's default, oneDNN, raises NotImplementedError in Paddle 3.3.1.
CPU_OPTIONS = {"enable_mkldnn": False, "cpu_threads": len(os.sched_getaffinity(0))}


@dataclass(frozen=True)
class Reading:
    clock: list[float]  # at the start, once the models are loaded, and after each page
    texts: list[list[str]]

    def row(self, name: str) -> str:
        start, loaded, first = self.clock[:3]
        return f"| {name} | {loaded - start:.1f} | {1 / (first - loaded):.2f} | {self.warm():.2f} |"

    def warm(self) -> float:
        return (len(self.texts) - 1) / (self.clock[-1] - self.clock[2])


def read(device: str, pages: Sequence[Path], models: Path | None) -> Reading:
    """On "gpu", an op with no native kernel is an error."""
    report = pages[0].with_name(f"{device}.json")
    command = [READER, report, device, *pages, *(["--models", models] if models else [])]
    if device == "gpu":
        command = ["-m", "paddle_nvgpu", "run", *command]
    else:
        command += ["--options", json.dumps(CPU_OPTIONS)]
    done = subprocess.run(
        [sys.executable, *map(str, command)],
        env=os.environ | {"FLAGS_enable_api_kernel_fallback": "0"},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"PaddleOCR failed on the {device}:\n{done.stderr}")
    return Reading(**json.loads(report.read_text()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=8, help="the first is cold, the rest warm")
    parser.add_argument(
        "--models",
        type=Path,
        help="a folder with a NAME_det and a NAME_rec model (default: PaddleOCR downloads its own)",
    )
    arguments = parser.parse_args()
    if arguments.pages < 2:
        parser.error(f"--pages must be at least 2, not {arguments.pages}")

    with tempfile.TemporaryDirectory() as folder:
        pages = [Path(folder, f"{number}.png") for number in range(arguments.pages)]
        for number, page in enumerate(pages):
            draw_page(page, seed=number)
        gpu, cpu = (read(device, pages, arguments.models) for device in ("gpu", "cpu"))

    print("| Device | Seconds to load | Pages a second, cold | Pages a second, warm |")
    print("|---|--:|--:|--:|")
    print(gpu.row("nvgpu"))
    print(cpu.row(f"CPU, {CPU_OPTIONS['cpu_threads']} threads"))
    same = sum(ours == theirs for ours, theirs in zip(gpu.texts, cpu.texts, strict=True))
    print(f"\nWarm, {gpu.warm() / cpu.warm():.1f} times as fast.")
    print(f"{same} of {len(pages)} pages have the CPU's text ({sum(map(len, cpu.texts))} lines).")
    return 0 if same == len(pages) else 1


if __name__ == "__main__":
    sys.exit(main())
