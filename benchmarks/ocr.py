"""python -m benchmarks.ocr: whole pages through PaddleOCR, unmodified, on each of its engines.

No two pages are the same size, so a warm reader still meets only shapes that are new to it.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import command
from benchmarks.frameworks import Array
from benchmarks.harness import RUNS, Program, job
from benchmarks.inference import wait_for_our_kernels
from benchmarks.ocr_pages import draw_page
from benchmarks.results import CPU, NVGPU, ONNX
from benchmarks.worker import Contender

THREADS = len(os.sched_getaffinity(0))
STAGES = {"text_detection": "*_det", "text_recognition": "*_rec"}
# PaddleOCR's default, oneDNN, raises NotImplementedError in Paddle 3.3.1.
PLAIN_CPU: dict[str, Any] = {"enable_mkldnn": False, "cpu_threads": THREADS}
# It does run under Paddle's old IR, which cannot read today's models.
ONEDNN_CPU: dict[str, Any] = {
    "engine": "paddle_static",
    "engine_config": {"run_mode": "mkldnn", "enable_new_ir": False, "cpu_threads": THREADS},
}
ONNX_GPU: dict[str, Any] = {
    "engine": "onnxruntime",
    "engine_config": {
        "providers": ["CUDAExecutionProvider"],
        "provider_options": {"cudnn_conv_algo_search": "HEURISTIC"},
    },
}
PAGES_COMPARED = 2


def reader(device: str, models: Path | None, **options: Any) -> Callable[[Any], list[str]]:
    """An ordinary PaddleOCR program, which knows nothing of the plugin."""
    from paddleocr import PaddleOCR

    for stage, pattern in STAGES.items() if models else ():
        if not models or len(found := list(models.glob(pattern))) != 1:
            raise ValueError(f"{models} must hold exactly one {pattern} folder")
        options |= {f"{stage}_model_name": found[0].name, f"{stage}_model_dir": str(found[0])}
    ocr = PaddleOCR(
        device=device,
        use_doc_orientation_classify=False,
        use_doc_unwarping=False,
        use_textline_orientation=False,
        **options,
    )
    return lambda page: list(ocr.predict(page)[0]["rec_texts"])


def _engine(name: str, models: Path | None) -> Callable[[Any], list[str]]:
    if name == NVGPU:
        import paddle_nvgpu

        os.environ["FLAGS_enable_api_kernel_fallback"] = "0"
        paddle_nvgpu.alias_gpu()
        return reader("gpu", models)
    if name == ONNX:
        import onnxruntime

        onnxruntime.preload_dlls(directory="")
        return reader("gpu", models, **ONNX_GPU)
    old_format = models and any(models.glob("*/*.pdmodel"))
    return reader("cpu", models, **(ONEDNN_CPU if old_format else PLAIN_CPU))


def contender(name: str, models: Path | None) -> Contender:
    read = _engine(name, models)
    pages = iter([np.asarray(draw_page(seed)[0]) for seed in range(PAGES_COMPARED + RUNS + 1)])

    def start() -> dict[str, Array]:
        lines = [line for _ in range(PAGES_COMPARED) for line in read(next(pages))]
        wait_for_our_kernels()
        return {"text": np.array(lines)}

    return Contender(start, lambda: read(next(pages)))


def programs(models: Path | None = None) -> list[Program]:
    row = "PaddleOCR, a page"
    jobs = [job(row, name, partial(contender, name, models), 3) for name in (NVGPU, CPU, ONNX)]
    return [Program("ocr", row, jobs, calls=1)]


def main() -> int:
    parser = command.parser(__doc__)
    parser.add_argument(
        "--models",
        type=Path,
        help="a folder with a NAME_det and a NAME_rec model (default: PaddleOCR downloads its own)",
    )
    arguments = parser.parse_args()
    return command.run(arguments, programs(arguments.models))


if __name__ == "__main__":
    sys.exit(main())
