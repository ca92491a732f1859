"""python -m benchmarks [SUITE ...]: measures, saves the raw results, and prints their tables."""

from __future__ import annotations

import sys
from pathlib import Path

from benchmarks import command, suites


def main() -> int:
    known = suites.names()
    parser = command.parser(__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(known)}")
    parser.add_argument("--ocr-models", type=Path, help="as --models of benchmarks.ocr")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(known):
        parser.error(f"there is no suite {', '.join(sorted(unknown))}")
    timed, counted = suites.timed(arguments.ocr_models), suites.counted(arguments.ocr_models)
    chosen = dict.fromkeys(arguments.suites or (timed if arguments.match else known))
    programs = [program for suite in chosen if suite in timed for program in timed[suite]()]
    counts = [counted[suite] for suite in chosen if suite in counted]
    needs_gpu = any(suite not in suites.ANY_MACHINE for suite in chosen)
    return command.run(arguments, programs, counts, needs_gpu)


if __name__ == "__main__":
    sys.exit(main())
