"""The saved model, from the command line and from Python."""

import gzip
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from typer.testing import CliRunner

import jaxga
from jaxga import GeneticSelector, JaxgaError
from jaxga.cli.app import app
from jaxga.tables import blocks


def table(rows, seed):
    rng = np.random.default_rng(seed)
    dose, ward = rng.normal(size=rows), rng.choice(["01", "02", "ICU"], rows)
    ill = dose + 3 * (ward == "02") - 1 + 0.2 * rng.normal(size=rows) > 0
    frame = pd.DataFrame(
        {"id": [f"{n:05}" for n in range(rows)], "dose": np.exp(2 * dose).round(4)}
    )
    frame = frame.assign(ward=ward, noise=rng.normal(size=rows).round(3))
    frame.loc[::15, "dose"] = np.nan
    return frame.assign(label=np.where(ill, "ill", "well"))


def invoke(*arguments, **more):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **more)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    table(200, 0).to_csv(folder / "train.csv", index=False)
    invoke(
        "evolve",
        folder / "train.csv",
        "--holdout",
        0.3,
        "--tolerance",
        0.02,
        "--out",
        folder / "run",
    )
    return folder / "run"


@pytest.fixture
def predict(run, tmp_path):
    def call(content, *options):
        content = content if isinstance(content, bytes) else content.to_csv(index=False).encode()
        (tmp_path / "new").write_bytes(content)
        done = invoke("predict", run, tmp_path / "new", *options)
        return pd.read_csv(io.StringIO(done.stdout), dtype={"id": str}), done.stderr

    return call


def test_new_rows_are_predicted_and_scored(run, predict):
    new, model = table(300, 1), jaxga.load(run)
    said, notes = predict(new)
    assert model.features == ["dose", "ward"]
    assert list(said) == ["id", "prediction", "probability_ill", "probability_well"]
    assert (said.id == new.id).all()
    assert (score := balanced_accuracy_score(new.label, said.prediction)) > 0.85
    assert f"Score: {score:.3f} (balanced accuracy, on 300 rows)" in notes
    assert (model.predict(new[["ward", "dose"]]) == said.prediction).all()
    np.testing.assert_allclose(model.predict_proba(new), said.iloc[:, 2:], atol=1e-6)


def test_the_held_out_predictions_name_their_rows(run):
    said = pd.read_csv(run / "predictions.csv")
    assert (table(200, 0).label[said.row].to_numpy() == said.truth).all()
    held_out = json.loads((run / "result.json").read_text())["held_out"]
    assert balanced_accuracy_score(said.truth, said.prediction) == pytest.approx(
        held_out["selected"]
    )


@pytest.mark.parametrize("form", ["reordered", "european", "gzip", "parquet", "titled", "utf-16"])
def test_any_form_of_the_file_gives_the_same_in_blocks(form, predict, monkeypatch):
    new = table(700, 1).assign(remark='two\nlines, "quoted"')
    expected, plain = predict(new)[0], new.to_csv(index=False)
    monkeypatch.setattr(blocks, "BLOCK_LINES", 101)
    content = {
        "reordered": new[["ward", "id", "dose"]].rename(columns={"ward": " WARD", "dose": "Dose"}),
        "european": new.to_csv(index=False, sep=";", decimal=",").encode(),
        "gzip": gzip.compress(plain.encode()),
        "parquet": new.to_parquet(),
        "titled": f"Export of May\n\n{plain}\n\n".encode(),
        "utf-16": plain.encode("utf-16"),
    }[form]
    pd.testing.assert_frame_equal(predict(content)[0], expected)


def test_one_row_whose_level_looks_like_a_number_and_standard_input(run, predict):
    assert predict(b"ward,dose\n02,1.0\n")[0].prediction.tolist() == ["ill"]
    assert '"well"' in invoke("predict", run, "-", input="ward,dose\n01,1.0\n").stdout


def test_a_new_level_counts_as_empty_and_is_reported(predict):
    said, notes = predict(b"dose,ward,label\n2.0,maternity,ill\n2.0,,dead\n9,ICU,well\n")
    assert said.probability_ill[0] == said.probability_ill[1]
    assert "In 'ward', 1 cell held a new level" in notes
    assert "The other 1 have no target" in notes


def test_errors_name_their_cause(run, predict, tmp_path, monkeypatch):
    new = table(700, 1)
    with pytest.raises(JaxgaError, match="no column 'dose'"):
        predict(new.drop(columns="dose"))
    with pytest.raises(JaxgaError, match="no column 'ward'"):
        jaxga.load(run).predict(new[["dose"]])
    monkeypatch.setattr(blocks, "BLOCK_LINES", 101)
    with pytest.raises(JaxgaError, match="Row 652, column 'dose'"):
        predict(new.assign(dose=new.dose.astype(object).mask(new.index == 650, "high")))
    with pytest.raises(JaxgaError, match=r"no model\.zip"):
        jaxga.load(tmp_path)
    (tmp_path / "model.zip").write_bytes((run / "model.zip").read_bytes()[:900])
    with pytest.raises(JaxgaError, match="damaged"):
        jaxga.load(tmp_path)
    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.writestr("model.json", '{"format_version": 99}')
    with pytest.raises(JaxgaError, match="newer jaxga"):
        jaxga.load(tmp_path)


def doubled(x):
    return 2 * x


def test_a_model_with_the_users_code_loads_only_if_trusted(planted, tmp_path):
    model = make_pipeline(FunctionTransformer(doubled), DecisionTreeClassifier(max_depth=2))
    GeneticSelector(model, max_features=1, refit=True, n_jobs=1).fit(*planted(columns=2)).save(
        tmp_path
    )
    with pytest.raises(JaxgaError, match=r"may run code.*doubled"):
        jaxga.load(tmp_path)


def test_a_model_of_format_1_still_predicts():
    """The file was written by `run` above, and must never be written again."""
    model = jaxga.load(Path(__file__).with_name("format-1.zip"))
    new = table(300, 1)
    assert balanced_accuracy_score(new.label, model.predict(new)) > 0.85


def test_costs_and_together_from_the_command_line(tmp_path):
    table(200, 0).to_csv(tmp_path / "train.csv", index=False)
    (tmp_path / "costs.csv").write_text(
        "Price list\n\nCost;Column\n1,5;Dose\n;ward\n9;noise\n0;id\n"
    )
    line = "evolve", tmp_path / "train.csv", "--model", "linear", "--costs", tmp_path / "costs.csv"
    found = json.loads(
        invoke(*line, "--together", "dose,ward", "--budget", 2, "--outer-folds", 0, "--json").stdout
    )
    assert (found["selected"], found["cost"]) == (["dose", "ward"], 1.5)
    with pytest.raises(JaxgaError, match="no cost for 'ward'"):
        invoke(*line)


@pytest.mark.parametrize("ending", ["\r\n", "\r\r\n"])
def test_line_endings_comments_and_empty_rows_lose_no_row(predict, monkeypatch, ending):
    new = table(700, 1)
    monkeypatch.setattr(blocks, "BLOCK_LINES", 101)
    lines = ["# a remark"] * 300 + new.to_csv(index=False).splitlines()
    said, notes = predict(ending.join([*lines[:900], ",,,,", *lines[900:]]).encode())
    assert said.id.tolist() == new.id.tolist()
    assert "No prediction for" in notes


def test_long_ids_beside_a_gap_keep_their_digits(predict):
    new = table(3, 1).assign(id=pd.array([2**53 + 1, None, 7], "Int64"))
    assert predict(new.to_parquet())[0].id.fillna("").tolist() == [str(2**53 + 1), "", "7"]


def test_tables_with_no_header_or_one_column(tmp_path):
    def said(text):
        return invoke("predict", tmp_path / "run", "-", input=text).stdout.splitlines()[1:]

    x = np.random.default_rng(0).normal(size=(3, 60)).round(2)
    frame = pd.DataFrame({"y": (x[0] > 1) * 1, "mean radius": x[0], "b": x[1], "c": x[2]})
    line = "--model", "linear", "--outer-folds", 0, "--max-features", 1, "--out", tmp_path / "run"
    invoke("evolve", "-", "--target", "y", *line, input=frame.to_csv(index=False))
    assert [row[0] for row in said("Mean radius\n2,5\n-1,5\n")] == ["1", "0"]
    invoke(
        "evolve", "-", "--target", "column1", *line, input=frame.to_csv(index=False, header=False)
    )
    assert said("0,2.5,-3,0\n1,-1.5,3,0\n") == said("2.5,-3,0\n-1.5,3,0\n")
    assert said("0,2.5,,0\n") == said("2.5,,0\n") == said("2.5,,0\n1,1,1\n")[:1]
    assert said(",2.5,-3,0\n") == said("0,2.5,-3,0\n")
    with pytest.raises(JaxgaError, match="training table had 4 columns"):
        said("2.5,-3\n-1.5,3\n")


def test_an_open_decimal_mark_is_asked_about(predict):
    with pytest.raises(JaxgaError, match="--decimal"):
        predict(b"ward;dose\n01;1,328\n")
    said = predict(b"ward;dose\n01;1,328\n", "--decimal", ",")[0]
    pd.testing.assert_frame_equal(said, predict(b"ward,dose\n01,1.328\n")[0])


def test_every_empty_row_is_named_once(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "SAMPLE_ROWS", 10)
    monkeypatch.setattr(blocks, "BLOCK_LINES", 10)
    empty = [20, 25, 30, *range(41, 51), 60]
    lines = ["a,b", *("," if line in empty else f"{line},1" for line in range(2, 61))]
    (tmp_path / "new").write_text("\n".join(lines) + "\n")
    read = list(blocks.read_blocks(tmp_path / "new"))
    assert [line for block in read for line in block.empty_lines] == empty
    assert [a for block in read for a in block.frame.a] == sorted({*range(2, 61)} - {*empty})


def test_a_new_mark_in_a_tick_column_is_reported(tmp_path):
    X = pd.DataFrame({"dose": [5, np.nan] * 20, "noise": np.arange(40.0) % 7})
    GeneticSelector("linear", refit=True).fit(X, X.dose.isna()).save(tmp_path)
    done = invoke("predict", tmp_path, "-", input="dose,noise\n5,1\n,1\n50,1\n")
    assert "In 'dose', 1 cell held a new level" in done.stderr


def test_a_saved_pipeline_matches_names_and_says_what_it_cannot_take(planted, tmp_path):
    X, y = planted(columns=2)
    X, model = (
        pd.DataFrame(X, columns=["a", "b"]),
        make_pipeline(StandardScaler(), LogisticRegression()),
    )
    fitted = GeneticSelector(model, min_features=2, refit=True, n_jobs=1).fit(X, y)
    fitted.save(tmp_path)
    assert (jaxga.load(tmp_path).predict(X.rename(columns=str.upper)) == fitted.predict(X)).all()
    with pytest.raises(JaxgaError, match=r"cannot take these rows.*NaN"):
        invoke("predict", tmp_path, "-", input="a,b\n1,\n2,3\n")
    with pytest.raises(JaxgaError, match="Row 3, column 'b'"):
        invoke("predict", tmp_path, "-", input="a,b\n1,2\n2,high\n")


def test_a_column_that_an_option_names_is_not_set_aside(tmp_path):
    table(100, 0).assign(unit=1).to_csv(tmp_path / "train.csv", index=False)
    line = "evolve", tmp_path / "train.csv", "--model", "linear", "--outer-folds", 0, "--json"
    found = json.loads(invoke(*line, "--keep", "ID", "--together", "ward,unit").stdout)
    assert {"id", "ward", "unit"} <= {*found["selected"]}
    with pytest.raises(JaxgaError, match="'label' is no feature"):
        invoke(*line, "--keep", "label")


def test_a_carriage_return_inside_a_cell_loses_no_row(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "SAMPLE_ROWS", 10)
    monkeypatch.setattr(blocks, "BLOCK_LINES", 10)
    rows = (f'{n},"{"one" + chr(13) * (n == 3)}two"\n' for n in range(60))
    (tmp_path / "new").write_bytes("".join(["a,b\n", *rows]).encode())
    assert [a for block in blocks.read_blocks(tmp_path / "new") for a in block.frame.a] == [
        *range(60)
    ]
