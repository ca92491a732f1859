"""Every suite, by the name that the command line and the docs use."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import (
    command,
    counts,
    decoding,
    families,
    gpt2,
    inference,
    load,
    lora,
    ocr,
    ops,
    pages,
    quantized,
    sparse,
    training,
    transfers,
)
from benchmarks.harness import Program

# They time nothing, so the emulator can stand in for a GPU.
ANY_MACHINE = ("kernels", "docstrings")


def counted(ocr_models: Path | None) -> dict[str, command.Count]:
    return {
        "pages": partial(pages.pages, ocr_models),
        "lora": lora.lora,
        "scaling": load.scaling,
        "memory": load.memory,
        "kernels": counts.kernels,
        "docstrings": counts.docstrings,
    }


def timed(ocr_models: Path | None) -> dict[str, Callable[[], list[Program]]]:
    return {
        "training": training.programs,
        "families": families.programs,
        "inference": inference.programs,
        "transfers": transfers.programs,
        "gpt2": gpt2.programs,
        "decoding": decoding.programs,
        "quantized": quantized.programs,
        "sparse": sparse.programs,
        "ocr": partial(ocr.programs, ocr_models),
        **{suite: partial(ops.programs, suite) for suite in ops.SUITES},
    }


def names() -> list[str]:
    return [*timed(None), *counted(None)]
