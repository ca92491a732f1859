"""Markdown tables, and the chart, of results."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterable, Sequence

from benchmarks.chart import bar_chart
from benchmarks.results import ASIDE, COMPILE, NVGPU, OP_BY_OP, OURS, PEERS, PYTORCH, Row, Score

# Closer to 1 than this, two speeds are level.
LEVEL = 0.05


def table(head: Sequence[str], lines: Iterable[Sequence[object]], words: int = 1) -> str:
    """The first `words` columns hold words, and the rest numbers."""
    rule = "|" + "---|" * words + "--:|" * (len(head) - words)
    cells = [[str(cell).replace("|", r"\|") for cell in line] for line in (head, *lines)]
    first, *rest = ("| " + " | ".join(line) + " |" for line in cells)
    return "\n".join([first, rule, *rest])


def number(value: float) -> str:
    """Three digits, with no exponent."""
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def ratio(value: float | None) -> str:
    """A loss is bold."""
    if value is None:
        return ""
    text = f"{value:.2f}" if value < 10 else number(value)
    return f"**{text}**" if value < 1 - LEVEL else text


def of_suite(rows: Iterable[Row], *suites: str) -> list[Row]:
    return [row for row in rows if row.suite in suites]


def contenders(rows: Sequence[Row]) -> list[str]:
    return [name for name in (*OURS, *ASIDE, *PEERS) if any(name in row.scores for row in rows)]


def time(row: Row, name: str) -> str:
    if not (score := row.scores.get(name)):
        return ""
    if score.error:
        return "fails"
    return f"{number(score.median)} ±{score.spread:.0%}" if row.agrees(name) else "differs"


def times(rows: Sequence[Row], copy_rate: float | None = None) -> str:
    """Milliseconds a call. `copy_rate` is in bytes a millisecond."""
    names = contenders(rows)
    extra: dict[str, Callable[[Row], str]] = {}
    if {NVGPU, PYTORCH, COMPILE} <= set(names):
        extra["Eager: times as fast"] = lambda row: ratio(row.speedup([NVGPU], [PYTORCH]))
    extra["Best: times as fast" if extra else "Times as fast"] = lambda row: ratio(row.speedup())
    if copy_rate and any("bytes" in row.figures for row in rows):
        extra["Share of a copy's bandwidth"] = lambda row: (
            f"{row.figures['bytes'] / row.scores[NVGPU].median / copy_rate:.0%}"
            if "bytes" in row.figures and row.counts(NVGPU)
            else ""
        )
    lines = (
        [row.name, *(time(row, name) for name in names), *(cell(row) for cell in extra.values())]
        for row in rows
    )
    return table(["Milliseconds", *names, *extra], lines)


def copy_rate(rows: Iterable[Row]) -> float | None:
    for row in of_suite(rows, "first"):
        if row.name == "copy" and row.counts(PYTORCH):
            return float(row.figures["bytes"] / row.scores[PYTORCH].median)
    return None


def per_contender(rows: Sequence[Row], title: str, cell: Callable[[Score], str]) -> str:
    names = contenders(rows)
    lines = (
        [
            row.name,
            *(cell(row.scores[n]) if n in row.scores and row.scores[n].ms else "" for n in names),
        ]
        for row in rows
    )
    return table([title, *names], lines)


def speedups(rows: Iterable[Row], peers: Sequence[str] = PEERS) -> list[float]:
    """Our best meets the best peer, and only our eager mode meets eager PyTorch."""
    ours = [NVGPU] if list(peers) == [PYTORCH] else OURS
    return [value for row in rows if (value := row.speedup(ours, peers))]


def summary(groups: dict[str, list[Row]], peers: Sequence[str] = PEERS) -> str:
    lines = [
        [
            name,
            len(values),
            *(ratio(of(values)) for of in (statistics.median, statistics.geometric_mean, min, max)),
            sum(value < 1 - LEVEL for value in values),
        ]
        for name, rows in groups.items()
        if (values := speedups(rows, peers))
    ]
    head = ["Suite", "Rows", "Median", "Geometric mean", "Least", "Greatest", "Rows lost"]
    return table(head, lines)


def problems(rows: Iterable[Row]) -> str:
    def problem(row: Row, name: str) -> str:
        distances = row.scores[name].distances.items()
        apart = ", ".join(f"{output} by {distance:.2g}" for output, distance in distances)
        error = row.scores[name].error.replace("`", "'")
        return f"`{error}`" if error else f"It differs from the reference: {apart}"

    lines = [
        [f"{row.suite}: {row.name}", name, problem(row, name)]
        for row in rows
        for name in row.scores
        if not row.counts(name)
    ]
    if not lines:
        return "Every contender ran, and agreed with the reference."
    return table(["Row", "Contender", "Problem"], lines, words=3)


def scaling(rows: Sequence[Row]) -> str:
    pairs = {row.name: row.figures["ms"] for row in rows}
    lines = ([name, number(a), number(b), f"{b / a:.1f}"] for name, (a, b) in pairs.items())
    return table(["Op", "4e7 elements, ms", "4e8 elements, ms", "Ratio"], lines)


def memory(rows: Sequence[Row]) -> str:
    [readings] = rows[0].figures.values()
    return table(["Step", "Host MiB resident", "Device MiB reserved"], readings, words=0)


def kernels(rows: Sequence[Row]) -> str:
    cpu, gpu = (rows[0].figures[where] for where in ("on the CPU", "on the GPU"))
    return f"Of Paddle's {cpu} dense and sparse kernels for the CPU, {gpu} run on the GPU."


def docstrings(rows: Sequence[Row]) -> str:
    count, failures = rows[0].figures["examples"], rows[0].figures["failures"]
    lines = [[f"`{name}`", "`{}`".format(why.replace("`", "'"))] for name, why in failures.items()]
    sentence = f"Of {count} examples, {count - len(failures)} run on the GPU with fallback off."
    return f"{sentence}\n\n{table(['Example', 'Error'], lines, words=2)}" if lines else sentence


def pages(rows: Sequence[Row]) -> str:
    lines = (
        [
            row.name,
            *(number(row.figures[key]) if key in row.figures else "" for key in (OP_BY_OP, NVGPU)),
        ]
        for row in rows
    )
    return table(["PaddleOCR", OP_BY_OP, NVGPU], lines)


FIGURES = {
    "pages": pages,
    "scaling": scaling,
    "memory": memory,
    "kernels": kernels,
    "docstrings": docstrings,
}


def suite(rows: Sequence[Row], name: str) -> str:
    chosen = of_suite(rows, name)
    counted = [row for row in chosen if not row.scores]
    return FIGURES[name](counted) if counted else times(chosen, copy_rate(rows))


def everything(rows: Sequence[Row]) -> str:
    suites = {row.suite: of_suite(rows, row.suite) for row in rows}
    parts = [f"## {name}\n\n{suite(rows, name)}" for name in suites]
    return "\n\n".join(
        [*parts, "## Times as fast as the best peer", summary(suites), problems(rows)]
    )


def training_chart(rows: Sequence[Row]) -> str:
    steps = of_suite(rows, "training")
    groups = {
        row.name: {name: row.scores[name].median for name in row.scores if row.counts(name)}
        for row in steps
    }
    cards = ", ".join(dict.fromkeys(row.run["card"] for row in steps))
    return bar_chart(f"Milliseconds a training step, {cards}", groups, OURS)
