"""python -m benchmarks [SUITE ...]: measures, saves the raw results, and prints their tables."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import command, counts, gpt2, inference, load, ocr, ops, pages, training, transfers
from benchmarks.harness import Program


def counted_suites(ocr_models: Path | None) -> dict[str, command.Count]:
    return {
        "pages": partial(pages.pages, ocr_models),
        "scaling": load.scaling,
        "memory": load.memory,
        "kernels": counts.kernels,
        "docstrings": counts.docstrings,
    }


def timed_suites(ocr_models: Path | None) -> dict[str, Callable[[], list[Program]]]:
    return {
        "training": training.programs,
        "inference": inference.programs,
        "transfers": transfers.programs,
        "gpt2": gpt2.programs,
        "ocr": partial(ocr.programs, ocr_models),
        **{suite: partial(ops.programs, suite) for suite in ops.SUITES},
    }


def main() -> int:
    known = [*timed_suites(None), *counted_suites(None)]
    parser = command.parser(__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(known)}")
    parser.add_argument("--ocr-models", type=Path, help="as --models of benchmarks.ocr")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(known):
        parser.error(f"there is no suite {', '.join(sorted(unknown))}")
    timed, counted = timed_suites(arguments.ocr_models), counted_suites(arguments.ocr_models)
    suites = dict.fromkeys(arguments.suites or (timed if arguments.match else known))
    programs = [program for suite in suites if suite in timed for program in timed[suite]()]
    return command.run(
        arguments, programs, [counted[suite] for suite in suites if suite in counted]
    )


if __name__ == "__main__":
    sys.exit(main())
