import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from jaxga.core.results import Ablation, AblationStep, RankedFeature, Ranking, ScoredSubset
from jaxga.report.folder import OUTPUTS
from jaxga.report.spreadsheet import write_csv
from jaxga.report.text import columns, summary
from jaxga.search.archive import Generation
from jaxga.tables.read import Table
from jaxga.tables.roles import assign_roles


def test_the_files_of_a_search(write, evolution, frame):
    report = write(evolution)
    assert {"figure-curve.svg", "figure-roc.svg", "methods.txt"} < report.files < set(OUTPUTS)
    assert "figure-diversity.svg" in set(OUTPUTS) - report.files
    assert report.rows("predictions.csv")[3] == ["2", "1", "2", "<b>yes", "'=no", "0.4", "0.6"]
    paragraph = (report.folder / "methods.txt").read_text()
    for fact in (
        "0.800 (95% interval 0.750 to 0.850)",
        "2 folds",
        "p = 0.25",
        "JAX 0.1.2",
        "seed 3",
    ):
        assert fact in paragraph
    source = (report.folder / "result.json").read_text()
    assert source.startswith('{\n  "format_version": 1,')
    assert json.loads(source)["selected"] == evolution.selected
    assert report.rows("history.csv")[0][:2] == ["generation", "best_search_score"]
    assert report.rows("history.csv")[2] == ["2", "0.912", "3", "0.7", "1.5", "4"]
    subsets = report.rows("subsets.csv")[1:]
    assert [json.loads(row[3]) for row in subsets] == [s.columns for s in evolution.subsets]
    assert [row[:3] for row in subsets[1:3]] == [["2", "", "dropped"], ["3", "0.912", "scored"]]
    assert report.rows("ranking.csv")[1:] == [
        ["'=1+1", "true", "1", "1", "-0.4"],
        ["温度", "true", "0.5", "1", "-0.3"],
        ["<script>", "true", "0.5", "1", "0.1"],
        ["$x$", "false", "0.5", "0", "0.2"],
        ["[bold]", "false", "0", "0", "0"],
    ]
    reduced = pd.read_csv(report.folder / "reduced.csv")
    assert list(reduced) == ["<script>", "'=1+1", "温度", "subject", "label"]
    np.testing.assert_array_equal(reduced.iloc[:, :3], frame[evolution.selected])
    assert set(reduced.label) == {"<b>yes", "'=no"}


def test_the_page_leads_with_the_verdict_and_keeps_names_as_text(write, evolution):
    page = write(evolution, table="<i>mine\udcff.csv").page
    landmarks = [
        "on <i>mine",
        "A clear signal, and the subset beats all columns",
        "Selected 3 of 5 columns: <script> =1+1 温度",
        "Held-out balanced accuracy 0.800",
        "All 5 columns score 0.710. The subset is between 0.040 and 0.140 better.",
        "How many columns?",
        "0.500 to 0.700 $x$",
        "=1+1 100% 0.123 [bold]",
        "Confirmed: <script> 100%",
        "<b>yes 1 1 2 50%",
        "<u>a 2 1.000",
        "p = 0.25",
        "Search score: 0.912",
        "Search score against held-out score",
        "'<b>yes' (6)",
        "jax 0.1.2",
    ]
    places = [page.text.index(landmark) for landmark in landmarks]
    assert places == sorted(places)
    assert page.text.index("0.912") > page.text.index("The search")
    assert not {"script", "link"} & set(page.tags)
    assert [address[:18] for address in page.addresses] == ["data:image/svg+xml"] * 9


def test_an_exhaustive_search_without_assessment(write, evolution):
    bare = {"held_out": None, "permutation": None, "history": [], "generations": 0, "rankings": {}}
    report = write(
        replace(evolution, search="exhaustive", stability=None, predictions=None, **bare)
    )
    assert not {"history.csv", "predictions.csv", "figure-curve.svg"} & report.files
    assert "on the built-in synthetic table No verdict Selected 3" in report.page.text
    assert "No held-out score" in report.page.text
    assert len(report.page.addresses) == 1
    assert "Give the selector refit=True" in report.page.text


def test_one_hold_out_with_scores_that_are_not_finite(write, evolution):
    held = evolution.held_out
    fold = replace(held.folds[0], selected=np.nan, search_score=-np.inf)
    result = replace(
        evolution,
        metric="neg_mean_absolute_error",
        held_out=replace(held, selected=np.nan, gain_low=-np.inf, gain_high=np.inf, folds=[fold]),
        permutation=replace(evolution.permutation, search_scores=[-np.inf, 0.3, 0.1 + 0.2]),
        history=[Generation(1, np.nan, 0, np.nan, 0.0, 2)],
        rankings={"scout": [np.nan, 0, 0, 0, 0]},
    )
    report = write(result)
    assert "too little held-out data for an interval" in report.page.text
    assert not {"figure-folds.svg", "figure-convergence.svg"} & report.files  # One point each.
    assert "Held-out negative mean absolute error n/a" in report.page.text
    assert json.loads((report.folder / "result.json").read_text())["held_out"]["gain_low"] is None


def test_a_huge_search_makes_a_small_page(write, evolution):
    rng = np.random.default_rng(0)
    names = evolution.features + [f"feature{number}" for number in range(19_995)]
    subsets = [
        ScoredSubset(names[start : start + 1 + start % 9], score, "scored")
        for start, score in zip(
            rng.integers(19_000, size=100_000), rng.random(100_000), strict=True
        )
    ]
    history = [Generation(n + 1, 0.9, 3, s.search_score, 2.0, n) for n, s in enumerate(subsets)]
    rankings = {"correlation": rng.normal(size=20_000).tolist()}
    huge = {"features": names, "selected": names[:9000], "subsets": subsets, "history": history}
    report = write(replace(evolution, rankings=rankings, **huge))
    assert (report.folder / "report.html").stat().st_size < 500_000
    assert "and 8,940 more" in report.page.text
    assert "The first 30 of 20,000" in report.page.text
    assert len(report.rows("subsets.csv")) == 100_001


def test_the_reduced_table_keeps_the_order_column_and_no_test_row(write, evolution, frame):
    frame = frame.drop(columns="subject").assign(day=pd.date_range("2020-01-01", periods=12))
    roles = assign_roles(Table(frame[:10]), target="label", order_by="day", test=Table(frame[10:]))
    rows = write(evolution, roles).rows("reduced.csv")
    assert rows[0] == ["<script>", "'=1+1", "温度", "label", "day"]
    assert [row[-1][:10] for row in rows[1:]] == [f"2020-01-{day:02}" for day in range(1, 11)]


@pytest.mark.parametrize("held_out", [True, False])
def test_the_files_of_a_ranking(write, provenance, held_out):
    entries = [
        RankedFeature("=1+1", -0.5, 0.25),
        RankedFeature("<script>", 0.4, 0.125, "=1+1"),
        RankedFeature("温度", 0.1, 0.0),
    ]
    steps = [AblationStep([], 0.7), AblationStep(["温度"], 0.75)]
    ablation = Ablation("r2", held_out, "5 outer folds", steps)
    report = write(Ranking("magnitude", 12, entries, None, ablation, provenance))
    assert report.files == {
        "figure-ablation.svg",
        "result.json",
        "report.html",
        "ranking.csv",
        "reduced.csv",
    }
    assert report.rows("ranking.csv")[1:3] == [
        ["1", "'=1+1", "-0.5", "0.25", ""],
        ["2", "<script>", "0.4", "0.125", "'=1+1"],
    ]
    assert report.rows("reduced.csv")[0] == ["'=1+1", "温度", "subject", "label"]
    assert "2 <script> 0.4000 ± 0.1250 =1+1" in report.page.text
    assert "1 0.750 温度" in report.page.text
    assert ("Held-out R2" in report.page.text) == held_out
    assert ("Search score" in report.page.text) != held_out


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_only_formulas_gain_an_apostrophe(tmp_path, dtype):
    formulas = ["=1+1", "+a", "-2+3", "@SUM(A1)", "\t=1", " =1", "=\n1", "-1e3+x"]
    harmless = ["-3", "-1.5e-3", "+2", "-1,5", "-", "a=b", 'say "x", then\ny', "$x$"]
    frame = pd.DataFrame({"@text": pd.Series(formulas + harmless, dtype=dtype), "-1": -0.1})
    write_csv(tmp_path / "t.csv", frame)
    back = pd.read_csv(tmp_path / "t.csv")
    assert back["'@text"].tolist() == [f"'{cell}" for cell in formulas] + harmless
    assert (back["-1"] == -0.1).all()


@pytest.mark.parametrize(("cell", "marked"), [("hot", False), ("热", True)])
def test_a_byte_order_mark_only_where_excel_needs_it(tmp_path, cell, marked):
    write_csv(tmp_path / "t.csv", pd.DataFrame({"a": [cell, -2, None], "b": [1.5, np.nan, 2]}))
    expected = "\ufeff" * marked + f'"a","b"\n"{cell}",1.5\n"-2",\n,2\n'
    assert (tmp_path / "t.csv").read_text(encoding="utf-8") == expected


def test_the_terminal_keeps_names_as_text(evolution):
    assert summary(evolution)[0] == "Selected 3 of 5 columns: <script>, =1+1, 温度"
    assert columns([["温度", "1"], ["[bold]", "22"]], "<>") == ["  温度     1", "  [bold]  22"]


def test_printing_a_result_imports_no_plotting_or_scikit_learn():
    code = (
        "import sys, jaxga.report.text, jaxga.report.document, jaxga.report.plots;"
        "print(*{'sklearn', 'matplotlib', 'jinja2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
