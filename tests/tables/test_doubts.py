"""Tables that could be misread in silence, and their neighbours that must still run."""

import io

import numpy as np
import pandas as pd
import pytest

from jaxga.errors import JaxgaError
from jaxga.tables import convert
from jaxga.tables.convert import to_dataset
from jaxga.tables.read import Table, parse_table
from jaxga.tables.roles import assign_roles
from jaxga.tables.schema import columns_of
from jaxga.tables.sentinels import find_sentinels

ROWS = 60
NUMBERS = np.random.default_rng(0).normal(15, 5, (ROWS, 3)).round(3)
LABEL = np.random.default_rng(1).choice(["yes", "no"], ROWS)
DAYS = pd.Series(pd.Timestamp("2023-01-01") + pd.to_timedelta(np.arange(ROWS) * 7 % 300, "D"))


def recode(X, data):
    return convert.recode(X, data.names, columns_of(data))


def read(text):
    return parse_table(text if isinstance(text, bytes) else text.encode(), "the file")


def table(**columns):
    return read(pd.DataFrame({"a": NUMBERS[:, 0], **columns, "label": LABEL}).to_csv(index=False))


def survey(answers):
    cells = np.random.default_rng(0).choice(answers, (ROWS, 3))
    return pd.DataFrame(cells, columns=["Q1", "Q2", "Q3"]).assign(Q4=LABEL)


@pytest.mark.parametrize("answers", [[1, 2, 3, 4], ["Never", "Often", "Always"]])
@pytest.mark.parametrize(
    "more", ["How?,When?,Why?,Again?\n{QID1},{QID2},{QID3},{QID4}\n", "d,d,d,d\n,,,class\n"]
)
def test_further_header_rows_are_skipped_and_named(answers, more):
    header, _, body = survey(answers).to_csv(index=False).partition("\n")
    found = read(f"{header}\n{more}{body}")
    assert found.frame.to_dict("list") == survey(answers).to_dict("list")
    assert "Skipped row 3, a third header row." in found.notes


@pytest.mark.parametrize("first", [["Rare", "Odd", "Other", "yes"], ["Rare", "", "Never", "maybe"]])
def test_an_unusual_first_row_is_data(first):
    frame = survey(["Never", "Often"])
    frame.iloc[0] = first
    assert len(read(frame.to_csv(index=False)).frame) == ROWS


def stata(version):
    pd.DataFrame(NUMBERS).add_prefix("v").to_stata(saved := io.BytesIO(), version=version)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("+1 1:1 2:0.5\n-1 1:3 2:2\n" * 9, "LIBSVM"),
        ("# made up\n0\n2.5 qid:1 7:1e-3 # note\r\n1 3:1\n" * 9, "LIBSVM"),
        (stata(114), "Stata"),
        (stata(118), "Stata"),
        (b"$FL2@(#) IBM SPSS STATISTICS" + bytes(200), "SPSS"),
        (bytes(12) + b"\xc2\xea\x81\x60" + bytes(200), "SAS"),
        (b"HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!", "SAS"),
    ],
    ids=range(7),
)
def test_other_formats_are_refused_by_name(content, name):
    with pytest.raises(JaxgaError, match=f"it is an? {name} file"):
        read(content)


def codes_in(cells, *codes):
    column = np.concatenate([cells[: ROWS - 4 * len(codes)], np.repeat(codes, 4)])
    return [each.code for each in find_sentinels(to_dataset(column[:, None], LABEL))]


@pytest.mark.parametrize("codes", [(-9999,), (99,), (-99, 999), (998, 999), (-32768,), (1e30,)])
def test_codes_for_missing_are_found(codes):
    assert codes_in(NUMBERS[:, 0], *codes) == list(codes)


def test_real_numbers_are_no_codes():
    assert codes_in(np.arange(ROWS) % 5 + 1, -9) == [-9]
    assert not codes_in(np.arange(ROWS) % 8, 9)
    assert not codes_in(np.arange(ROWS) + 30, 99)
    assert not codes_in(np.arange(ROWS) + 1950, 0)
    assert not codes_in(np.arange(ROWS) % 3, 1000)


def test_numbers_that_cannot_be_read_are_not_called_identifiers():
    with pytest.raises(JaxgaError, match=r"complex numbers.*'axis'.*--drop"):
        assign_roles(table(axis=NUMBERS[:, 1] + 0j))
    roles = assign_roles(table(mass=[f"{number} ± 0.2" for number in NUMBERS[:, 1]]))
    assert "Left out: 'mass' (text around numbers" in " ".join(roles.summary)


def test_an_axis_named_y_is_not_taken_for_the_target():
    axes = pd.DataFrame(NUMBERS, columns=["x", "Y", "z"])
    with pytest.raises(JaxgaError, match=r"--target.*'activity', 'Y'"):
        assign_roles(Table(axes.assign(activity=LABEL)))
    assert assign_roles(Table(axes.assign(label=LABEL)[["label", *axes]])).target == "label"
    assert assign_roles(Table(axes[["x", "Y"]])).target == "Y"


def test_the_last_sample_of_a_matrix_of_genotypes_is_not_taken_for_the_target():
    calls = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (ROWS, 12))).add_prefix("GSM")
    calls.insert(0, "marker", [f"rs{row}" for row in range(ROWS)])
    with pytest.raises(JaxgaError, match="--transpose"):
        assign_roles(Table(calls))
    assert assign_roles(Table(calls.assign(ill=np.arange(ROWS) % 2))).target == "ill"


def test_categorical_numbers_keep_their_text():
    roles = assign_roles(table(code=["01", "1", "NA"] * 20), categorical=["Code"])
    assert roles.dataset.levels[1] == ("01", "1")


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y"])
def test_a_date_is_a_feature_however_it_is_spelt(form):
    days = DAYS.mask(DAYS.index == 5)
    expected = to_dataset(days.to_frame("day"), LABEL).values[0]
    text = days.dt.strftime(form).to_frame("day")
    in_python = to_dataset(text, LABEL)
    for data in (
        in_python,
        assign_roles(table(day=text.day)).dataset,
        assign_roles(read(text.assign(label=LABEL).to_parquet())).dataset,
    ):
        assert list(data.dates) == ["day"]
        np.testing.assert_array_equal(data.values[-1], expected)
    np.testing.assert_array_equal(recode(text[1:2], in_python)[0], expected[1:2])


def test_test_rows_put_the_day_where_the_training_rows_did():
    train, test = table(day=DAYS.dt.strftime("%m/%d/%Y")), table(day="01/08/2023")
    data = assign_roles(train, test=test).dataset
    assert data.values[1, -1] == data.values[1, 1]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/02/2024", "03/02/2024"] * 30, "'01/02/2024' may have the day or the month first"),
        ([*DAYS.astype(str)[1:], "soon"], "'soon' is not a date"),
    ],
)
def test_dates_that_cannot_be_read_are_named_and_not_guessed(cells, cause, caplog):
    roles = assign_roles(table(day=cells))
    assert roles.dataset.names == ("a",)
    assert cause in roles.summary[-1]
    assert to_dataset(pd.DataFrame({"day": cells}), LABEL).levels[0]
    assert cause in caplog.text


def test_a_word_among_dates_can_be_missing():
    given = table(day=[*DAYS.astype(str)[1:], "soon"])
    assert list(assign_roles(given, missing=["soon"]).dataset.dates) == ["day"]
