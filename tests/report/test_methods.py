"""The methods paragraph, and the command that repeats a run."""

import json
import shlex
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from typer.testing import CliRunner

import jaxga
from jaxga.assessment.held_out import Baseline
from jaxga.cli.app import app
from jaxga.cli.options import TableOptions, command_line
from jaxga.core.training import Training
from jaxga.models.network.settings import NetworkSettings
from jaxga.models.trees import tree_recipe
from jaxga.options import AssessmentOptions, SearchOptions
from jaxga.paper.protocol import PAPER
from jaxga.report.methods import methods
from jaxga.report.repeat import assess_call, shell_command

NETWORK = Training(["scaled", "text"], True, NetworkSettings(), 4)
TREES = Training(["scaled", "marked"], False, None, 1)


def paragraph(evolution, search=NETWORK, held_out=NETWORK, **settings):
    origin = replace(evolution.provenance, settings=settings)
    return methods(
        replace(evolution, provenance=origin, search_training=search, held_out_training=held_out)
    )


def test_the_paragraph_names_what_a_reviewer_asks_for(evolution):
    held = replace(evolution.held_out, baselines=[Baseline(["age", "sex"], 0.7, 0.1, 0.05, 0.15)])
    text = paragraph(
        replace(evolution, held_out=held, class_counts={"a": 9, "b": 3}, inner_folds=3)
    )
    for fact in (
        "'a' (n = 9) and 'b' (n = 3)",
        "numbers were standardised; text was one-hot coded",
        "in 3 inner folds",
        "100 steps on batches of up to 128 rows, by Adam (learning rate 0.08 with cosine decay",
        "3 columns: <script>, =1+1 and 温度.",
        "(2 folds, stratified by class)",
        "kept from 2 to 3 columns",
        "at 4 levels of weight decay",
        "baseline of age and sex scored 0.700; the selection's gain over it was +0.100 (95%",
        "1 column (<script>) reached",
        "nine tenths",
    ):
        assert fact in text
    assert "missing" not in text


def test_the_papers_protocol(evolution):
    network = Training(["scaled"], False, PAPER.network, 1)
    text = paragraph(evolution, network, network, preset="paper")
    assert "one 70/30 split" in text
    assert "18, 16 and 8 units" in text
    assert "10,000 epochs on full batches" in text
    assert "(learning rate 0.0008, weight decay 0.0003)" in text
    assert "ensemble" not in text


@pytest.mark.parametrize(("name", "size"), [("forest", "n_estimators"), ("boosting", "max_iter")])
def test_the_trees_are_as_many_as_the_paragraph_says(evolution, name, size):
    parts = paragraph(evolution, TREES, TREES, estimator=name).split("To assess")
    for part, final in zip(parts, (False, True), strict=True):
        trees = tree_recipe(name, False, False, final).estimator.get_params()[size]
        assert f" {trees} trees" in part or f" {trees} rounds" in part


def test_a_judge_is_described_where_it_differs(evolution):
    judging = paragraph(evolution, NETWORK, TREES, judge="linear", weight_decay=0.5)
    judging = judging.split("To assess")[1]
    assert "generalised cross-validation" in judging
    assert "an indicator of those" in judging
    assert "not reweighted" in judging


def test_the_command_survives_a_shell():
    reading = TableOptions(target="it's $HOME", missing=["*", "-999"], header=False)
    search = SearchOptions(hidden=(8, 4), scale=False, tolerance=0.0, random_state=5)
    command = shell_command(command_line("evolve", "-my table.csv", reading, search), 5)
    assert shlex.split(command) == [
        *("jaxga", "evolve", "./-my table.csv", "--target", "it's $HOME", "--no-header"),
        *("--missing", "*", "--missing", "-999", "--hidden", "8,4", "--no-scale"),
        *("--tolerance", "0.0", "--seed", "5"),
    ]


def test_the_call_spells_out_what_is_code_and_names_the_rest():
    selector = jaxga.GeneticSelector(LogisticRegression(C=2), keep=[np.int64(1)], callback=print)
    options = AssessmentOptions(outer_folds=GroupKFold(3))
    assert assess_call(selector, options, 4, [0, 1], None, None) == (
        "jaxga.assess(jaxga.GeneticSelector(estimator=LogisticRegression(C=2), keep=[1], "
        f"callback=callback, random_state=4), X, y, groups=groups, outer_folds={GroupKFold(3)})"
    )


@pytest.mark.slow
def test_the_command_and_the_call_repeat_the_run(planted, tmp_path):
    X, y = planted(columns=3)
    selector = jaxga.GeneticSelector("linear", random_state=np.random.RandomState(1))
    found = jaxga.assess(selector, X, y, outer_folds=2)
    again = eval(found.result.provenance.command, {"jaxga": jaxga, "X": X, "y": y})
    assert again.methods == found.methods
    assert f"'1' (n = {y.sum()})" in found.methods
    assert found.result.predictor is None
    assert {each.column.name for each in found.result.effects.columns[:2]} == {"x0", "x1"}

    table = tmp_path / "a table.csv"
    np.savetxt(table, np.c_[X, y], delimiter=",", header="a,b,c,label", comments="")
    words = ["evolve", str(table), "--model", "linear", "--holdout", "0.3", "--keep", "c"]
    first = json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout)
    words = shlex.split(first["command"])[1:]
    second = json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout)
    assert (second["command"], second["held_out"]) == (first["command"], first["held_out"])
