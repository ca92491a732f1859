"""Raw results, and their file: a line of JSON for each run, then one for each of its rows."""

from __future__ import annotations

import dataclasses
import itertools
import json
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

NVGPU, TO_STATIC, NVGPU_GRAPH = "nvgpu", "nvgpu, to_static", "nvgpu, CUDA graph"
PYTORCH, COMPILE = "PyTorch", "torch.compile"
ONNX, ONNX_GRAPH, CPU = "ONNX Runtime", "ONNX Runtime, CUDA graph", "Paddle's CPU"
OURS = (NVGPU, TO_STATIC, NVGPU_GRAPH)
# Shown beside our contenders, but left out of every ratio.
OP_BY_OP, HALF = "nvgpu, op by op", "nvgpu, float16"
ASIDE = (OP_BY_OP, HALF)
PEERS = (PYTORCH, COMPILE, CPU, ONNX, ONNX_GRAPH)

# A contender may be this far from the reference, plus a multiple of eager PyTorch's own distance,
# which shows how much rounding or dropout moves that output.
MOST_DISTANCE = 0.03
TIMES_PYTORCHS_DISTANCE = 2


@dataclass
class Score:
    """One contender's part of a row."""

    ms: list[float] = field(default_factory=list)  # a call, in each run
    distances: dict[str, float] = field(default_factory=dict)  # of each output, from the reference
    start_seconds: float = 0  # of the first calls, which other processes overlap
    gib: float = 0  # held from the card
    error: str = ""

    @property
    def median(self) -> float:
        return statistics.median(self.ms)

    @property
    def spread(self) -> float:
        """Half the interquartile range, as a share of the median."""
        low, _, high = statistics.quantiles(self.ms, method="inclusive")
        return (high - low) / 2 / self.median


@dataclass
class Row:
    """Either the `scores` of timed contenders, or plain `figures`."""

    suite: str
    name: str
    scores: dict[str, Score] = field(default_factory=dict)
    figures: dict[str, Any] = field(default_factory=dict)
    run: dict[str, str] = field(default_factory=dict)  # the card, the commit and the versions

    def agrees(self, contender: str) -> bool:
        usual = self.scores.get(PYTORCH, Score()).distances
        return all(
            distance <= MOST_DISTANCE + TIMES_PYTORCHS_DISTANCE * usual.get(output, 0)
            for output, distance in self.scores[contender].distances.items()
        )

    def counts(self, contender: str) -> bool:
        """A wrong result has no speed."""
        score = self.scores.get(contender)
        return score is not None and bool(score.ms) and not score.error and self.agrees(contender)

    def fastest(self, contenders: Iterable[str]) -> str | None:
        counted = filter(self.counts, contenders)
        return min(counted, key=lambda name: self.scores[name].median, default=None)

    def speedup(self, ours: Iterable[str] = OURS, peers: Iterable[str] = PEERS) -> float | None:
        """How many times as fast the best of `ours` is as the best of `peers`."""
        mine, theirs = self.fastest(ours), self.fastest(peers)
        return self.scores[theirs].median / self.scores[mine].median if mine and theirs else None


def rounded(value: float, digits: int = 4) -> float:
    return float(f"{value:.{digits}g}")


def _line(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False) + "\n"


def _filled(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in fields if value and name != "run"}


def as_text(rows: Iterable[Row]) -> str:
    return "".join(
        _line({"run": run})
        + "".join(_line(dataclasses.asdict(row, dict_factory=_filled)) for row in of_run)
        for run, of_run in itertools.groupby(rows, lambda row: row.run)
    )


def append(path: Path, row: Row) -> None:
    """In one write, so that a run that is cut short, or overlaps another, leaves whole rows."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write(as_text([row]))


def load(*paths: Path) -> list[Row]:
    """A later measurement of a row takes the place of an earlier one."""
    rows: dict[tuple[str, str], Row] = {}
    run: dict[str, str] = {}
    for path in paths:
        for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
            try:
                fields = json.loads(line)
                if "run" in fields:
                    run = fields["run"]
                    continue
                scores = {name: Score(**each) for name, each in fields.pop("scores", {}).items()}
                row = Row(**fields, scores=scores, run=run)
            except (ValueError, TypeError, AttributeError) as error:
                raise ValueError(f"{path}:{number} is not a result: {error}") from None
            rows.pop((row.suite, row.suite), None)  # which says that the whole suite failed
            rows[row.suite, row.name] = row
    return list(rows.values())
