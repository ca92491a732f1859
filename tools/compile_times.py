"""Lists the files that took longest to compile, from Ninja's log of a build folder.

The times are those of each file's last compilation, by the clock. For true figures, build from
cold on an idle machine: CCACHE_DISABLE=1 make clean compile-times
"""

import argparse
import re
from collections import Counter
from pathlib import Path

SPLIT_ABOVE_SECONDS = 30
OBJECT_FILE = re.compile(r"(?:.*/)?CMakeFiles/(?P<target>[^/]+)\.dir/(?:__/)*(?P<source>.+)\.o")


def compile_times(build: Path) -> dict[tuple[str, str], float]:
    """Seconds by source and target. Later lines of the log replace earlier ones."""
    times = {}
    for line in (build / ".ninja_log").read_text().splitlines():
        if line.startswith("#"):
            continue
        start, end, _, output, _ = line.split("\t")
        if (match := OBJECT_FILE.fullmatch(output)) and (build / output).exists():
            times[match["source"], match["target"]] = (int(end) - int(start)) / 1000
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the CMake build folder")
    parser.add_argument("--count", type=int, default=20, help="how many files to list")
    arguments = parser.parse_args()
    if not (arguments.build / ".ninja_log").is_file():
        parser.error(f"Ninja has built nothing in {arguments.build}")

    times = compile_times(arguments.build)
    for (source, target), seconds in Counter(times).most_common(arguments.count):
        advice = "  <- split this" if seconds > SPLIT_ABOVE_SECONDS else ""
        print(f"{seconds:7.1f} s  {source} ({target}){advice}")
    print(f"{sum(times.values()):7.1f} s  for all {len(times)} object files")


if __name__ == "__main__":
    main()
