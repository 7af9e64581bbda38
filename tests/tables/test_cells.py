"""From a file to a dataset, a cell means what it says."""

import numpy as np
import pandas as pd
import pytest

from jaxga.errors import JaxgaError
from jaxga.tables.guess import copies_of_target
from jaxga.tables.read import read_table
from jaxga.tables.roles import assign_roles

ROWS = 60


def frame_of(columns, rows=ROWS):
    """A table in which these cells repeat, between a column of noise and the label."""
    rng = np.random.default_rng(0)
    cells = {name: np.resize(np.array(given, object), rows) for name, given in columns.items()}
    label = cells.pop("label", rng.integers(2, size=rows))
    return pd.DataFrame({"noise": rng.normal(size=rows), **cells, "label": label})


@pytest.fixture
def saved(tmp_path):
    def save(rows=ROWS, **columns):
        frame_of(columns, rows).to_csv(tmp_path / "table.csv", index=False)
        return read_table(tmp_path / "table.csv")

    return save


@pytest.mark.parametrize(
    "cells",
    [
        ["AA", "Aa", "aa"],
        ["BB"] * 27 + ["Bb", "Bb", "bb"],
        ["hid", "hId", "hed"],
        ["mW", "MW", "kW"],
        ["Cd4", "CD4", "CD8"],
        ["EU", "NA"],
        ["APAC", "EMEA", "NA"],
        ["Ca", "K", "Na"],
    ],
)
def test_levels_stay_apart(saved, cells):
    data = assign_roles(saved(kind=cells, label=cells)).dataset
    assert data.levels[1] == data.classes == tuple(sorted(set(cells)))
    assert data.rows == ROWS


@pytest.mark.parametrize("cells", [["red", "blue", "NA"], ["YES", "NO", "NA"], ["F", "M", "NA"]])
def test_na_among_other_words_is_empty(saved, cells):
    assert assign_roles(saved(kind=cells)).dataset.levels[1] == tuple(sorted(cells[:2]))
    assert assign_roles(saved(label=cells)).dataset.rows == 40


def test_stray_spellings_merge_and_are_listed(saved):
    sex, label = ["F", "M"] * 29 + ["f", "M"], ["yes", "no", "yes", "Yes", "no", "no."]
    roles = assign_roles(saved(sex=sex, label=label), test=saved(sex=["m"], label=["NO"]))
    assert (roles.dataset.levels[1], roles.dataset.classes) == (("F", "M"), ("no", "yes"))
    assert (roles.dataset.values[1, -1], roles.dataset.target[-1]) == (1, 0)
    assert roles.summary[-4:] == (
        "In 'sex', read 'f' as 'F'.",
        "In 'label', read 'Yes' as 'yes', 'no.' as 'no'.",
        "Test table: In 'sex', read 'm' as 'M'.",
        "Test table: In 'label', read 'NO' as 'no'.",
    )


@pytest.mark.parametrize("kind", ["parquet", "arff"])
def test_declared_text_is_never_merged_or_parsed(tmp_path, kind):
    frame = frame_of({"code": ["1", "01", "1.0"], "label": ["yes"] * 28 + ["Yes", "NA"]})
    head = "@relation r\n@attribute noise real\n@attribute code string\n"
    arff = head + "@attribute label {yes,Yes,NA}\n@data\n" + frame.to_csv(index=False, header=False)
    (tmp_path / "t").write_bytes(frame.to_parquet() if kind == "parquet" else arff.encode())
    data = assign_roles(read_table(tmp_path / "t")).dataset
    assert (data.levels[1], data.classes) == (("01", "1", "1.0"), ("NA", "Yes", "yes"))


@pytest.mark.parametrize("mark", ["x", "1", "TRUE", "1.0"])
def test_a_tick_column_is_a_feature_in_the_test_table_too(saved, mark):
    for test in (["", mark], ["", ""], [mark, mark]):
        data = assign_roles(saved(tick=[mark, "", ""]), test=saved(2, tick=test)).dataset
        assert data.values[1].tolist() == [1, 0, 0] * 20 + [cell == mark for cell in test]


def test_na_alone_in_the_test_table_is_still_a_level(saved):
    both, alone = ["EU", "NA"], ["NA"]
    data = assign_roles(
        saved(kind=both, label=both), test=saved(2, kind=alone, label=alone)
    ).dataset
    assert (data.values[1, ROWS:].tolist(), data.target[ROWS:].tolist()) == ([1, 1], [1, 1])


IDS = [
    ["1.1", "1.10", "1.2"],
    ["007", "07", "7"],
    [f"1234567890123456789{digit}" for digit in range(3)],
    ["1", "12345678901234567890", "12345678901234567891"],
    ["1e1", "10e0", "2e1"],
]


@pytest.mark.parametrize("ids", IDS)
def test_groups_and_labels_keep_their_text(saved, ids):
    table = saved(unit=ids, label=ids)
    roles = assign_roles(table, groups="unit")
    assert sorted(roles.dataset.classes) == sorted(ids)
    assert np.bincount(roles.dataset.groups).tolist() == [20] * 3
    assert roles.written(["unit"])["unit"].tolist() == ids * 20


def test_dotted_ids_stay_apart_when_dropped_and_in_the_test_table(saved):
    train, test = saved(unit=["1.1", "1.2", "1.20"]), saved(2, UNIT=["1.10"])
    assert assign_roles(train, groups="unit", test=test).dataset.groups.max() == 3
    assert len(set(assign_roles(train, drop=["unit"], test=test).dataset.set_aside["unit"])) == 4
    with pytest.raises(JaxgaError, match=r"Both tables.*'1\.20'"):
        assign_roles(train, groups="unit", test=saved(2, unit=["1.20"]))


def test_ids_of_twenty_digits_are_identifiers(saved):
    data = assign_roles(saved(barcode=[10**19 + row for row in range(ROWS)])).dataset
    assert (data.names, len(set(data.set_aside["barcode"]))) == (("noise",), ROWS)


@pytest.mark.parametrize("form", ["to_parquet", "to_csv"])
@pytest.mark.parametrize("shuffled", [False, True])
def test_the_index_of_stacked_frames_is_no_feature(tmp_path, form, shuffled):
    frame = pd.concat([frame_of({"label": ["a"]}, 40), frame_of({"label": ["b"]}, 30)])
    getattr(frame.sample(frac=1, random_state=0) if shuffled else frame, form)(tmp_path / "t")
    assert assign_roles(read_table(tmp_path / "t")).dataset.names == ("noise",)


def test_a_named_index_can_still_have_a_role(tmp_path):
    frame = frame_of({"patient": range(5), "visit": [3, 1, 2]}).rename(columns={"label": "ill"})
    frame.set_index(["patient", "visit"]).to_parquet(tmp_path / "t")
    roles = assign_roles(read_table(tmp_path / "t"))
    assert (roles.dataset.names, roles.groups, roles.target) == (("noise",), "patient", "ill")
    assert "Left out: 'visit' (index)." in roles.summary


def test_copies_of_the_target(saved):
    columns = {"words": ["b", "c", "a"], "codes": [7, "", 0], "coarse": [1, 1, 2]}
    near = [0, 1, 2] * 39 + [0, 1, 1]
    data = assign_roles(saved(120, **columns, near=near, label=[0, 1, 2])).dataset
    assert copies_of_target(data) == ["words", "codes"]
    amounts = np.random.default_rng(1).normal(size=ROWS)
    data = assign_roles(saved(same=amounts, cubed=amounts**3, label=amounts)).dataset
    assert copies_of_target(data) == ["same"]
