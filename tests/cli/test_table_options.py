"""Tables that run without editing: --missing, --categorical, --transpose and --join."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import jaxga
from jaxga import JaxgaError
from jaxga.cli.app import app
from jaxga.tables import blocks

ROWS = 60
EVERY_SIXTH = np.arange(ROWS) % 6 == 3


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def ranked(*arguments):
    ranking = json.loads(run("rank", *arguments, "--json").stdout)["ranking"]
    return {each["feature"]: each["score"] for each in ranking}


def predicted(*arguments):
    return pd.read_csv(io.StringIO(run("predict", *arguments).stdout))


def samples(seed=0, prefix="S"):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(8, size=(ROWS, 4)).round(2)).add_prefix("gene")
    frame.index = pd.Index([f"{prefix}{row}" for row in range(ROWS)], name="sample")
    return frame.assign(label=np.where(frame.gene1 + rng.normal(0, 0.3, ROWS) > 8, "ill", "well"))


def worded(column, word):
    return np.where(EVERY_SIXTH, word, column.astype(str))


@pytest.fixture
def save(tmp_path):
    def save(frame, name="table.csv", **how):
        frame.to_csv(tmp_path / name, **how)
        return tmp_path / name

    return save


@pytest.mark.parametrize("form", ["csv", "title", "r", "european", "xlsx", "parquet"])
def test_a_matrix_with_its_labels_apart_ranks_as_the_plain_table(save, tmp_path, form):
    frame, path = samples(), tmp_path / f"matrix.{form}"
    matrix = frame.drop(columns="label").T
    texts = {
        "csv": matrix.to_csv(),
        "title": "Counts of May\n\n" + matrix.to_csv() + "\nTotal" + ",32" * ROWS + "\n",
        "r": matrix.to_csv(sep="\t", index_label=False),
        "european": matrix.to_csv(sep=";", decimal=","),
    }
    if form in texts:
        path.write_text(texts[form])
    else:
        {"xlsx": matrix.to_excel, "parquet": matrix.to_parquet}[form](path)
    labels = save(frame.label.sample(frac=1, random_state=0), "labels.csv", header=form != "r")
    assert ranked(path, "--transpose", "--join", labels) == ranked(save(frame))


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
@pytest.mark.parametrize("target", [[], ["--target", "label"]])
def test_a_sideways_table_is_offered_transposing(save, order, target):
    sideways = save(samples().T.iloc[order].pipe(lambda t: pd.concat([t, more_genes()])), "t.csv")
    with pytest.raises(JaxgaError, match="--transpose"):
        run("rank", sideways, *target)
    assert next(iter(ranked(sideways, "--transpose", *target))) == "gene1"


def more_genes():
    cells = np.random.default_rng(5).normal(size=(20, ROWS)).round(2)
    return pd.DataFrame(cells, [f"other{n}" for n in range(20)], samples().index)


def test_join_names_what_it_cannot_match(save):
    frame = samples()
    table = save(frame.drop(columns="label").rename(index={"S9": "S8"}))
    labels = frame.label.drop(["S3", "S9"]).rename({"S5": "X5"})
    said = run("rank", table, "--join", save(labels, "labels.csv")).stderr
    assert "dropped 2 rows without a target" in said
    assert "no row for 2 ids ('S3', 'S5')" in said
    assert "Only the joined table has 1 id ('X5')" in said
    assert "same id, and join one row: 1 id ('S8')" in said
    with pytest.raises(JaxgaError, match=r"repeats 1 id \('S7'\)"):
        run("rank", table, "--join", save(labels.rename({"S6": "S7"}), "labels.csv"))


def test_join_never_pairs_rows_by_position(save):
    frame = samples()
    X, y = frame.drop(columns="label"), frame.label
    with pytest.raises(JaxgaError, match=r"no id is in both.*'S0'.*'TS0'"):
        run("rank", save(X), "--join", save(y.add_prefix("T"), "y.csv"))
    with pytest.raises(JaxgaError, match=r"no id is in both.*--transpose"):
        run("rank", save(X.T), "--join", save(y, "y.csv"))
    X, y = X.reset_index(drop=True), y.reset_index(drop=True)
    with pytest.raises(JaxgaError, match="never paired by position"):
        run("rank", save(X), "--join", save(y, "y.csv"))


def test_out_does_not_replace_the_joined_table(save, tmp_path):
    frame, out = samples(), tmp_path / "out"
    table = save(frame.rename_axis("subject"))
    run("rank", table, "--out", out)
    with pytest.raises(JaxgaError, match="would replace"):
        run("rank", table, "--join", out / "reduced.csv", "--out", out)


def test_every_column_with_words_is_named_at_once(save):
    frame = samples()
    holed = frame.assign(gene1=frame.gene1.mask(EVERY_SIXTH), gene3=frame.gene3.mask(EVERY_SIXTH))
    table = save(
        holed.assign(gene1=worded(frame.gene1, "<0.5"), gene3=worded(frame.gene3, "Failed")),
        "words.csv",
    )
    with pytest.raises(JaxgaError, match=r"'gene1', 'gene3'.*--missing.*--categorical"):
        run("rank", table)
    expected = ranked(save(holed))
    assert ranked(table, "--missing", "*") == expected
    assert ranked(table, "--missing", "<0.5", "--missing", "failed") == expected
    said = run("rank", table, "--missing", "*", "--categorical", "Gene3").stderr
    assert "1 text ('gene3')" in said
    assert "Took 10 words as missing, in 'gene1'." in said


@pytest.mark.parametrize("column", ["gene1", "gene0"])
def test_a_code_for_missing_stops_the_run_until_it_is_settled(save, column):
    frame = samples().drop(columns="label").rename(columns={"gene0": "target"})
    column = column.replace("gene0", "target")
    holed = frame.assign(**{column: frame[column].mask(EVERY_SIXTH)})
    table = save(holed.fillna(-9999), "coded.csv")
    with pytest.raises(JaxgaError, match=rf"'{column}', 10 cells.*--missing -9999.*--missing ''"):
        run("rank", table)
    assert ranked(table, "--missing", "-9999") == ranked(save(holed))
    assert ranked(table, "--missing", "") != ranked(save(holed))


def test_the_test_table_and_predict_follow_the_same_options(save, tmp_path, monkeypatch):
    def dated(frame):
        days = pd.Timestamp("2021") + pd.to_timedelta(np.arange(ROWS) * 37 % 800, "D")
        return frame.assign(day=days, gene1=frame.gene1.mask(EVERY_SIXTH), site=[1, 2, 3] * 20)

    def written(frame, name):
        cells = frame.drop(columns="label").assign(gene1=worded(frame.gene1, "failed"))
        return save(cells.assign(day=cells.day.dt.strftime("%d/%m/%Y")).T, name)

    train, new, out = dated(samples()), dated(samples(1, "N")), tmp_path / "out"
    labels = save(pd.concat([new.label, train.label]), "labels.csv")
    options = ["--transpose", "--join", labels, "--missing", "*", "--categorical", "site"]
    search = ["--model", "linear", "--keep", "gene1,day,site", "--max-features", 3, "--out", out]
    tables = [written(train, "train.csv"), "--test", written(new, "new.csv")]
    done = run("evolve", *tables, *options, *search, "--json")
    assert json.loads(done.stdout)["held_out"]["selected"] > 0.7
    expected = jaxga.load(out).predict_proba(new)[:, 0]
    np.testing.assert_allclose(predicted(out, tables[2], *options).probability_ill, expected, 1e-4)

    monkeypatch.setattr(blocks, "BLOCK_LINES", 7)
    monkeypatch.setattr(blocks, "SAMPLE_ROWS", 7)
    coded = save(new.drop(columns=["label", "site"]).fillna({"gene1": -99}), "coded.csv")
    streamed = predicted(out, coded, "--missing", "-99", "--join", save(new.site[::-1], "site.csv"))
    np.testing.assert_allclose(streamed.probability_ill, expected, 1e-4)
    with pytest.raises(JaxgaError, match="'day': '45000' is not a date"):
        run("predict", out, save(new.assign(day=45000)))
    with pytest.raises(JaxgaError, match="trained without levels in 'gene1'"):
        run("predict", out, save(new), "--categorical", "gene1")
