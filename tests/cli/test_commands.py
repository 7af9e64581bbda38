import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from jaxga import CorrelationSelector, GeneticSelector, assess
from jaxga.cli.app import app


@pytest.fixture
def frame(planted):
    X, y = planted()
    return pd.DataFrame(X.round(4), columns=list("abcde")).assign(label=np.where(y, "yes", "no"))


@pytest.fixture
def run(tmp_path):
    """The command in this process, on a frame saved as a file."""

    def invoke(name, frame, *arguments):
        frame.to_csv(tmp_path / "table.csv", index=False)
        line = [name, str(tmp_path / "table.csv"), *map(str, arguments)]
        return CliRunner().invoke(app, line, catch_exceptions=False)

    return invoke


def as_json(done):
    return json.loads(done.stdout)


def test_the_command_and_the_selectors_give_one_result(run, frame):
    frame["subject"] = np.arange(150) // 5
    frame["site"] = list("xyz") * 50
    found = as_json(run("evolve", frame, "--json", "--seed", 3, "--outer-folds", 5))
    X, selector = frame.drop(columns=["label", "subject"]), GeneticSelector(random_state=3)
    assessed = assess(selector, X, frame.label, groups=frame.subject, outer_folds=5)
    selector.fit(X, frame.label, groups=frame.subject)
    assert found["selected"] == selector.get_feature_names_out().tolist()
    assert found["selected"][:2] == ["a", "b"]
    assert found["search_score"] == selector.search_score_
    for key in (
        "selected",
        "all_features",
        "no_features",
        "verdict",
        "gain",
        "gain_low",
        "gain_high",
    ):
        assert found["held_out"][key] == getattr(assessed, key)
    assert (found["features"], found["rows"], found["p_value"]) == (list(X), 150, None)
    assert (found["metric"], found["generations"]) == ("balanced_accuracy", 0)
    assert found["subsets_evaluated"] == 63
    ranking = as_json(run("rank", frame, "--json"))["ranking"]
    scores = dict(zip(X, CorrelationSelector().fit(X, frame.label).scores_, strict=True))
    assert {entry["feature"]: entry["score"] for entry in ranking} == scores


@pytest.mark.slow
def test_with_no_table_the_preset_prints_a_labelled_search_score(command):
    done = command("evolve", "--preset", "paper", "--epochs", 20, "--pop", 6, "--gens", 4)
    assert "synthetic" in done.stderr
    assert "No held-out score" in done.stdout
    assert "Search score" in done.stdout
    assert "in 4 generations" in done.stdout


def test_size_limits_metric_and_model_reach_the_search(run, frame):
    options = ["--keep", "e,D", "--max-features", 3, "--metric", "AUC", "--model", "svm"]
    found = as_json(run("evolve", frame, *options, "--outer-folds", 0, "--json"))
    assert (found["selected"][1:], found["metric"], found["held_out"]) == (
        ["d", "e"],
        "roc_auc",
        None,
    )


def test_the_users_own_test_rows_are_matched_by_name(run, frame, tmp_path):
    frame[100:].iloc[:, ::-1].to_csv(tmp_path / "test.csv", index=False)
    found = as_json(run("evolve", frame[:100], "--test", tmp_path / "test.csv", "--json"))
    assert (found["rows"], found["held_out"]["splits"]) == (100, "the 50 rows of the test table")
    assert found["held_out"]["selected"] > 0.8


def test_order_by_shows_that_a_signal_has_faded(run, frame):
    frame["day"] = pd.date_range("2024-01-01", periods=150)
    frame.loc[110:, ["a", "b"]] *= -1
    arguments = ("--order-by", "day", "--holdout", 0.25, "--json")
    assert (
        as_json(run("evolve", frame.sample(frac=1, random_state=0), *arguments))["held_out"][
            "selected"
        ]
        < 0.3
    )


def test_names_stay_text_in_the_terminal(run, frame):
    frame.columns = ["[bold]", "red\x1b[31m", "c", "d", "e", "label"]
    printed = run("rank", frame).stdout
    assert "[bold]" in printed
    assert "red\\x1b[31m" in printed


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("", [], "empty"),
        ("a,label\n" + "1,x\n2,x\n" * 20, [], "one class"),
        ("a,label\n" + "1,x\n2,y\n" * 20 + "inf,x\n", [], "nfinite"),
        ("a,label\n1,x\n2,y\n", [], "rows"),
        ("a,label\n" + "1,x\n2,y\n" * 20, ["--target", "lable"], "'label'"),
        ("", ["--outer-folds", 3, "--holdout", 0.2], "--outer-folds 3 contradicts --holdout 0.2"),
        ("", ["--pop", 1], "--pop must be at least 2"),
        ("", ["--hidden", "big"], "--hidden takes numbers"),
    ],
)
@pytest.mark.slow
def test_bad_input_gets_one_line_and_a_failing_exit(command, text, arguments, message):
    done = command("evolve", "-", *arguments, input=text)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert message in done.stderr


def test_help_and_option_errors_import_nothing_heavy():
    script = "import sys, jaxga.cli.app; print({'numpy', 'jax', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
