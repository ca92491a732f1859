"""python -m benchmarks.report [RESULTS ...]: writes the docs' figures from the saved results.

Any files named are first merged into the saved results, row by row. A page asks for a figure with
`<!-- figures: NAME -->` and `<!-- end -->`, and what stands between the two is replaced.
"""

from __future__ import annotations

import argparse
import re
import statistics
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from benchmarks import ops, results, suites, tables
from benchmarks.command import ROOT
from benchmarks.inference import CHANGING_SIZES
from benchmarks.results import NVGPU, PYTORCH, Row
from benchmarks.tables import of_suite, ratio, speedups, table

SAVED = ROOT / "benchmarks/results.jsonl"
CHART = ROOT / "docs/training.svg"
MARKED = re.compile(r"(<!-- figures: ([\w -]+) -->\s*).*?(\s*<!-- end -->)", re.DOTALL)
# An op is listed as slow below this many times eager PyTorch's speed.
SLOW = 0.9
NOT_MEASURED = "The saved results have no run of this benchmark."


def headline(rows: Sequence[Row]) -> str:
    predictors = of_suite(rows, "inference")
    groups = {
        "training steps": of_suite(rows, "training"),
        "training steps of other families": of_suite(rows, "families"),
        "predictors, fixed sizes": [row for row in predictors if row.name != CHANGING_SIZES],
        "OCR predictors, changing sizes": [row for row in predictors if row.name == CHANGING_SIZES],
        "a page through PaddleOCR": of_suite(rows, "ocr"),
        "GPT-2 decoding": of_suite(rows, "gpt2"),
        "everyday ops": of_suite(rows, "everyday"),
        "all single ops": of_suite(rows, *ops.SUITES),
    }

    def middle(values: list[float]) -> str:
        if len(values) < 2:
            return ratio(values[0]) if values else ""
        return f"{ratio(statistics.median(values))} ({ratio(statistics.geometric_mean(values))})"

    def line(name: str, group: list[Row]) -> list[object]:
        best = speedups(group)
        lost = f"{sum(value < 1 - tables.LEVEL for value in best)} of {len(best)}"
        return [name, middle(speedups(group, [PYTORCH])), middle(best), lost]

    head = ["Work", "Eager, beside eager PyTorch", "Beside the best peer", "Rows lost"]
    return table(head, (line(name, group) for name, group in groups.items() if group))


def cards(rows: Sequence[Row]) -> str:
    return " and ".join(dict.fromkeys(row.run["card"] for row in rows if row.scores))


def machine(rows: Sequence[Row]) -> str:
    """Where the rows come from several runs, each value that any of them had."""
    facts: dict[str, dict[str, None]] = {}
    for row in (row for row in rows if row.suite not in suites.ANY_MACHINE):
        for name, value in row.run.items():
            facts.setdefault(name, {})[value] = None
    lines = ([name, "; ".join(values)] for name, values in facts.items())
    return table(["Measured with", ""], lines, words=2)


def held(rows: Sequence[Row], suite: str) -> str:
    steps = of_suite(rows, suite)
    return tables.per_contender(steps, "GiB", lambda score: f"{score.gib:.2f}")


def first_steps(rows: Sequence[Row]) -> str:
    steps = of_suite(rows, "training")
    return tables.per_contender(steps, "Seconds", lambda score: f"{score.start_seconds:.1f}")


def distances(rows: Sequence[Row], suite: str, output: str) -> str:
    compared = [
        row
        for row in of_suite(rows, suite)
        if any(output in score.distances for score in row.scores.values())
    ]
    return tables.per_contender(
        compared, "Relative distance", lambda score: f"{score.distances[output]:.2g}"
    )


def op_summary(rows: Sequence[Row], peers: Sequence[str] = results.PEERS) -> str:
    groups = {f"`{suite}`": of_suite(rows, suite) for suite in ops.SUITES}
    return tables.summary(groups | {"all": of_suite(rows, *ops.SUITES)}, peers)


def slow_ops(rows: Sequence[Row]) -> str:
    speeds = [(row.speedup([NVGPU], [PYTORCH]), row) for row in of_suite(rows, *ops.SUITES)]
    slow = sorted(((s, row) for s, row in speeds if s and s < SLOW), key=lambda each: each[0])
    return tables.times([row for _, row in slow]) if slow else "There are none."


FIGURES: dict[str, Callable[[Sequence[Row]], str]] = {
    "headline": headline,
    "card": cards,
    "machine": machine,
    "problems": tables.problems,
    "training memory": partial(held, suite="training"),
    "families memory": partial(held, suite="families"),
    "training start": first_steps,
    "training gradients": partial(distances, suite="training", output="gradients"),
    "inference results": partial(distances, suite="inference", output="result"),
    "ops beside eager": partial(op_summary, peers=[PYTORCH]),
    "ops beside the best": op_summary,
    "slow ops": slow_ops,
}


def filled(text: str, rows: Sequence[Row]) -> str:
    def figure(match: re.Match[str]) -> str:
        name = match[2]
        if name in FIGURES:
            body = FIGURES[name](rows)
        elif name in suites.names():
            body = tables.suite(rows, name) if of_suite(rows, name) else NOT_MEASURED
        else:
            raise ValueError(f"there is no figure '{name}', and no suite of that name")
        gap = "\n\n" if "\n" in match[1] else ""
        return f"<!-- figures: {name} -->{gap}{body}{gap}<!-- end -->"

    return MARKED.sub(figure, text)


def files(rows: Sequence[Row]) -> dict[Path, str]:
    """What each file that shows these results should hold."""
    pages = {
        page: page.read_text("utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
    }
    return {
        SAVED: results.as_text(rows),
        CHART: tables.training_chart(rows),
        **{page: filled(text, rows) for page, text in pages.items() if MARKED.search(text)},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "results", nargs="*", type=Path, help="as `python -m benchmarks` saves them"
    )
    try:
        texts = files(results.load(SAVED, *parser.parse_args().results))
    except (OSError, ValueError) as error:
        parser.error(str(error))
    for path, text in texts.items():
        path.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
