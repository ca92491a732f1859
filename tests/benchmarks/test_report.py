"""From raw results to the docs."""

from xml.etree import ElementTree

import pytest

from benchmarks import report, results, tables
from benchmarks.chart import bar_chart
from benchmarks.results import COMPILE, NVGPU, PYTORCH, TO_STATIC, Row, Score


def row(name, ours, eager, compiled, suite="training", card="A"):
    times = {NVGPU: ours, PYTORCH: eager, COMPILE: compiled}
    scores = {each: Score([ms * k for k in (0.9, 1, 7, 1.1, 0.5)]) for each, ms in times.items()}
    return Row(suite, name, scores, run={"card": card})


def test_a_row_has_medians_spreads_and_both_ratios():
    line = tables.times([row("a | b", 2, 3, 1)]).splitlines()[-1]
    assert line == r"| a \| b | 2.00 ±10% | 3.00 ±10% | 1.00 ±10% | 1.50 | **0.50** |"


@pytest.mark.parametrize("distance", [0.5, float("nan")])
def test_a_wrong_result_has_no_speed_and_is_listed(distance):
    step = row("step", 2, 3, 4)
    step.scores[TO_STATIC] = Score([0.1] * 5, {"loss": 0, "gradients": distance})
    step.scores[COMPILE].error = "RuntimeError: no"
    assert "| differs | 3.00 ±10% | fails | 1.50 | 1.50 |" in tables.times([step])
    assert f"gradients by {distance}" in tables.problems([step])
    assert "RuntimeError: no" in tables.problems([step])


def test_summaries_give_the_median_beside_the_mean():
    rows = [row("a", 1, 1, 0.5), row("b", 1, 2, 2), row("c", 1, 32, 27)]
    assert "| training steps | 2.00 (4.00) | 2.00 (3.00) | 1 of 3 |" in report.headline(rows)
    assert "| all | 3 | 2.00 | 3.00 | **0.50** | 27.0 | 1 |" in tables.summary({"all": rows})


def test_results_merge_by_row_and_keep_their_run(tmp_path):
    old, new = [row("a", 1, 2, 3), row("b", 4, 5, 6)], row("a", 7, 8, 9, card="B")
    whole_suite = Row("training", "training", {NVGPU: Score(error="crashed")})
    for each in (*old, whole_suite, new):
        results.append(tmp_path / "results", each)
    assert results.load(tmp_path / "results") == [new, old[1]]


def test_a_damaged_line_is_named(tmp_path):
    (tmp_path / "results").write_text('{"run":{}}\n{"suite":"a","na')
    with pytest.raises(ValueError, match="results:2 is not a result"):
        results.load(tmp_path / "results")


def test_only_what_is_between_markers_is_written():
    rows = [row("a", 1, 2, 3)]
    page = "On <!-- figures: card -->Z<!-- end -->.\n<!-- figures: training -->\n<!-- end -->\n1.5"
    once = report.filled(page, rows)
    assert once.startswith("On <!-- figures: card -->A<!-- end -->.\n")
    assert once.endswith(f"-->\n\n{tables.times(rows)}\n\n<!-- end -->\n1.5")
    assert report.filled(once, rows) == once
    with pytest.raises(ValueError, match="no figure 'trainig'"):
        report.filled(page.replace("training", "trainig"), rows)


def test_bars_are_to_scale_and_names_stay_text():
    chart = ElementTree.fromstring(bar_chart("a < b", {"<g>": {"x & y": 1.0, "z": 4.0}}, ["z"]))
    short, long = (float(bar.get("width")) for bar in chart.findall("{*}rect")[1:])
    assert long / short == pytest.approx(4, 0.01)
    words = [text.text for text in chart.findall("{*}text")]
    assert words == ["a < b", "<g>", "x & y", "1.0", "z", "4.0"]


def test_the_docs_show_the_saved_results():
    texts = report.files(results.load(report.SAVED))
    assert report.ROOT / "README.md" in texts
    stale = [path.name for path, text in texts.items() if path.read_text("utf-8") != text]
    assert stale == [], "python -m benchmarks.report writes these"
