"""New rows are read as the training rows were, or refused: by `predict`, Python and `--test`."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import jaxga
from jaxga import JaxgaError, UnusualRowsWarning
from jaxga.cli.app import app
from jaxga.core.evolve import evolve
from jaxga.core.saving import save
from jaxga.options import AssessmentOptions, SearchOptions
from jaxga.report.files import with_roles
from jaxga.tables import blocks
from jaxga.tables.read import read_table
from jaxga.tables.roles import assign_roles

AMOUNTS = np.random.default_rng(0).integers(20_000, 90_000, 300)
DOTTED = [f"{amount:,}".replace(",", ".") for amount in AMOUNTS]


def text_of(delimiter=",", **columns):
    return pd.DataFrame(columns).to_csv(index=False, sep=delimiter)


class Trained:
    """A linear model of `y`, from all the other columns of a text."""

    def __init__(self, folder, perform, text, **options):
        (folder / "train").write_text(text)
        self.folder, self.table = folder, read_table(folder / "train")
        roles = assign_roles(self.table, target="y", **options)
        search = SearchOptions("linear", keep=list(roles.dataset.names))
        plain = AssessmentOptions(outer_folds=0)
        result = perform(lambda *given: evolve(*given, plain, refitted=True), roles.dataset, search)
        save(with_roles(result.predictor, result, roles), folder / "model.zip")

    def predict(self, text, *options):
        done = CliRunner().invoke(app, ["predict", str(self.folder), "-", *options], input=text)
        self.printed, self.notes = done.stdout, done.stderr
        if done.exception:
            raise done.exception
        return pd.read_csv(io.StringIO(done.stdout)).prediction.to_numpy()

    def in_python(self, text):
        return jaxga.load(self.folder).predict(pd.read_csv(io.StringIO(text), dtype=str))

    def tested(self, text):
        """The cells of the first column, as `--test` reads them."""
        (self.folder / "test").write_text(text)
        data = assign_roles(self.table, target="y", test=read_table(self.folder / "test")).dataset
        return data.values[0, -data.test_rows :]


@pytest.fixture
def train(tmp_path, perform):
    return lambda text, **options: Trained(tmp_path, perform, text, **options)


@pytest.fixture
def german(train):
    return train(text_of("\t", x=DOTTED, other=["0,5", "1,25"] * 150, y=AMOUNTS + AMOUNTS % 2))


@pytest.mark.parametrize("lines", [10, 1000])
def test_a_point_parts_the_thousands_if_it_did_in_training(german, lines, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_LINES", lines)
    text = text_of(x=DOTTED, other=1, y=AMOUNTS)
    for read in german.predict, german.in_python, german.tested:
        np.testing.assert_allclose(read(text), AMOUNTS, atol=2)
    late = text_of(x=[*DOTTED[:-1], "52.5"], other=1, y=AMOUNTS)
    for read in german.predict, german.in_python, german.tested:
        with pytest.raises(JaxgaError, match=r"'52\.5' does not have the decimal mark ','"):
            read(late)


def test_numbers_that_pandas_has_misread_are_refused(german):
    misread = pd.read_csv(io.StringIO(text_of(x=DOTTED, other=1)))
    with pytest.raises(JaxgaError, match="a thousandth"):
        jaxga.load(german.folder).predict(misread)


def test_a_later_block_cannot_change_the_mark_of_plain_numbers(train, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_LINES", 50)
    model = train(text_of(x=AMOUNTS, y=AMOUNTS + AMOUNTS % 2))
    with pytest.raises(JaxgaError, match="--decimal"):
        model.predict(text_of("\t", x=[*DOTTED[:-1], "51.274,50"], y=1))


def test_a_missing_word_does_not_hide_the_unit(train):
    model = train(text_of(x=[*(f"{a} kg" for a in AMOUNTS[1:]), "nd"], y=AMOUNTS), missing=["nd"])
    for read in model.predict, model.in_python:
        with pytest.raises(JaxgaError, match="the unit 'g'"):
            read("x,y\n30000 g,1\nnd,1\n")


def test_a_line_is_tested_as_it_will_be_used(tmp_path):
    x = np.random.default_rng(0).uniform(0, 10, 90)
    x[-1], y = 100, 3 * np.append(x[:-1], 100) + np.cos(9 * x) / 9
    (tmp_path / "train").write_text(text_of(x=x[:60], y=y[:60]))
    (tmp_path / "test").write_text(text_of(x=x[60:], y=y[60:]))
    line = f"evolve {tmp_path}/train --test {tmp_path}/test --model linear --json"
    done = CliRunner().invoke(app, line, catch_exceptions=False)
    assert json.loads(done.stdout)["held_out"]["selected"] > 0.99


def test_a_table_that_proves_or_is_given_another_mark_is_read_by_that(german):
    assert german.predict("x,other\n52.586,0.5\n") == pytest.approx(53, abs=2)
    assert german.predict("x,other\n52.586,1\n", "--decimal", ".") == pytest.approx(53, abs=2)
    assert german.predict('x,other\n"52,586.0",1\n') == pytest.approx(52586, abs=2)


@pytest.mark.parametrize(
    ("trained", "new", "error"),
    [
        ("{} kg", "4000 g", "the unit 'g', but the training table had the unit 'kg'"),
        ("{} kg", "4000", "no unit, but the training table had the unit 'kg'"),
        ("{}", "4000 g", "the unit 'g', but the training table had no unit"),
        ("{}%", "0.04", "no unit, but the training table had the unit '%'"),
        ("{}", "4%", "the unit '%', but the training table had no unit"),
        ("{} kg", "4 kg", None),
        ("${}", "4", None),
        ("{}", "$4", None),
    ],
)
def test_a_unit_is_that_of_training(train, trained, new, error):
    x = np.random.default_rng(0).uniform(1, 9, 50).round(2)
    model = train(text_of(x=[*map(trained.format, x)], y=x + 1e-3 * np.cos(9 * x)))
    for read in model.predict, model.in_python, model.tested:
        if error:
            with pytest.raises(JaxgaError, match=error):
                read(f"x,y\n{new},4\n")
        else:
            assert read(f"x,y\n{new},4\n") == pytest.approx(4, abs=0.01)


@pytest.fixture
def line(train):
    x, grade = np.linspace(0, 10, 60).round(2)[::-1], ["good", "poor", "average"] * 20
    return train(
        text_of(grade=grade, x=[*x[:-1], -9], y=3 * x + np.cos(9 * x) / 99), missing=["-9"]
    )


def test_a_line_goes_on_and_unusual_cells_are_counted(line):
    text = "grade,x\ngood,5\ngood,1000\nodd,50\ngood,\ngood,-9\n"
    said = line.predict(text)
    np.testing.assert_allclose(said[:3] / 3, [5, 1000, 50], rtol=0.15)
    assert said[3] == said[4]
    expected = [
        "In 'x', 2 cells lay far outside the training rows' range, 0.17 to 10.",
        "In 'grade', 1 cell held a new level, which counts as empty.",
        "In 'x', 2 cells had no value, and got the training rows' mean.",
    ]
    assert line.notes.splitlines()[-3:] == expected
    with pytest.warns(UnusualRowsWarning, match=" ".join(expected)):
        np.testing.assert_allclose(line.in_python(text), said, rtol=1e-6)


def test_a_column_that_is_empty_throughout_is_an_error(line, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_LINES", 50)
    empty = "grade,x,y\n" + "good,,1\n" * 400
    for read in line.in_python, line.tested, line.predict:
        with pytest.raises(JaxgaError, match="All 400 rows are empty in 'x'"):
            read(empty)
    assert not line.printed
    assert len(line.predict(empty + "good,1,1\n")) == 401
    assert len(line.predict("grade,x\n" + "good,\n" * 19)) == 19


def test_every_row_of_data_gets_a_prediction(line):
    assert len(line.predict("grade,x\ngood,1\npoor,2\naverage,3\n")) == 3
    rows = "".join(f"{name},good,1\n" for name in ["1", "#204", "3", "4", "5", "6"])
    assert len(line.predict(f"ticket,grade,x\n{rows}# checked\n")) == 6
    sideways = "ticket,1,#204,3,4,5\ngrade,good,good,good,poor,poor\nx,1,2,3,4,5\n"
    assert len(line.predict(sideways, "--transpose")) == 5
    assert len(line.predict("x,grade\n1,good\n2,good\n3,poor\nTotal,\n")) == 3


def test_the_order_of_day_and_month_is_that_of_training(train):
    days = np.random.default_rng(0).permutation(200)
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    model = train(text_of(when=dates.strftime("%d/%m/%Y"), y=days + days % 2 / 9), wanted=["when"])
    for read in model.predict, model.in_python:
        assert read("when,id\n01/02/2024,1\n") == pytest.approx(31, abs=1)
    american = "when,id\n" + "03/01/2024,1\n" * 300 + "03/13/2024,1\n"
    with pytest.raises(JaxgaError, match="read with the day first"):
        model.predict(american)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_rows_are_numbered_as_pandas_numbers_them(ending, tmp_path):
    lines = text_of(x=AMOUNTS[:30], z=AMOUNTS[30:60], y=["a", "b"] * 15).splitlines()
    for at, extra in (4, ",,"), (9, ""), (10, ""), (15, "# a remark"), (20, "x,z,y"), (25, "1,2,"):
        lines.insert(at, extra)
    (tmp_path / "table").write_bytes(ending.join(lines).encode())
    data = assign_roles(read_table(tmp_path / "table"), target="y").dataset
    assert [*map(int, pd.read_csv(tmp_path / "table").x[data.positions])] == [*AMOUNTS[:30]]
