"""What the commands make of a table's cells, and what they do to the user's files."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from jaxga import JaxgaError
from jaxga.cli.app import app
from jaxga.report import folder

QUICK = ["--max-features", 1, "--outer-folds", 0, "--epochs", 20]


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def contents(out):
    return {path.name: path.read_bytes() for path in out.iterdir() if path.name in folder.OUTPUTS}


@pytest.fixture
def save(tmp_path, planted):
    X, y = planted(rows=60, columns=2)

    def save(name="table.csv", **columns):
        cells = {name: make(y) for name, make in columns.items()}
        pd.DataFrame(X, columns=["a", "b"]).assign(**{"label": y} | cells).to_csv(
            tmp_path / name, index=False
        )
        return tmp_path / name

    return save


def test_evolve_stops_at_a_copy_of_the_target_unless_it_is_kept(save):
    table = save(outcome=lambda y: np.where(y, "died", "lived"))
    with pytest.raises(JaxgaError, match=r"'label'.*'outcome'.*--drop.*--keep"):
        run("evolve", table)
    kept = run("evolve", table, "--keep", "Outcome", *QUICK, "--json")
    assert json.loads(kept.stdout)["selected"] == ["outcome"]
    assert json.loads(run("rank", table, "--json").stdout)["ranking"][0]["feature"] == "outcome"


@pytest.mark.parametrize("cells", [("x", ""), ("1", ""), ("AA", "Aa"), ("NA", "EU")])
def test_a_column_of_marks_or_codes_is_ranked(save, cells):
    done = run("rank", save(kind=lambda y: np.where(y, *cells)), "--json")
    best = json.loads(done.stdout)["ranking"][0]
    assert (best["feature"], abs(best["score"])) == ("kind", pytest.approx(1))


def test_the_run_lists_merged_spellings(save):
    done = run("rank", save(town=lambda y: ["ROME", *np.where(y, "Rome", "Oslo")[1:]]))
    assert "In 'town', read 'ROME' as 'Rome'." in done.stderr


def test_the_reduced_table_keeps_the_text_of_its_cells(save, tmp_path):
    table = save(
        subject=lambda y: [f"1.{row // 3 + 1}" for row in range(60)],
        zip=lambda y: ["01234", "00501", "90210"] * 20,
        change=lambda y: ["-5%", "10%"] * 30,
        label=lambda y: np.where(y, "01", "02"),
    )
    assert "20 groups" in run("rank", table, "--out", tmp_path / "out").stderr
    reduced = tmp_path / "out" / "reduced.csv"
    pd.testing.assert_frame_equal(pd.read_csv(reduced, dtype=str), pd.read_csv(table, dtype=str))
    assert ",1.1,01234," in reduced.read_text()


@pytest.mark.parametrize("name", [name for name in folder.OUTPUTS[:10] if name != "model.zip"])
@pytest.mark.parametrize("role", ["table", "test", "neither"])
def test_a_users_file_stops_the_run_before_the_work(save, tmp_path, name, role):
    mine, table = save(name), save()
    before = contents(tmp_path)
    tables = {"table": [mine], "test": [table, "--test", mine], "neither": [table]}[role]
    with pytest.raises(JaxgaError, match=f"{name} is in the way"):
        run("evolve", *tables, "--out", tmp_path)
    assert contents(tmp_path) == before
    assert not (tmp_path / folder.SCORES).exists()


@pytest.mark.parametrize("checksums", [True, False])
@pytest.mark.parametrize("first", [["rank"], ["evolve", *QUICK, "--gens", 2]])
def test_only_jaxgas_own_files_move(save, tmp_path, checksums, first):
    table, out = save(), tmp_path / "out"
    run(*first, table, "--out", out)
    if not checksums:
        for name in (".jaxga-written", *folder.OUTPUTS[6:]):  # as version 0.1.0 left it
            (out / name).unlink(missing_ok=True)
    before = contents(out)
    with pytest.raises(JaxgaError, match="would replace the table"):
        run("rank", out / "reduced.csv", "--out", out)
    for name in ("ranking.csv", "reduced.csv", "report.html"):
        (out / name).write_text("my,own\n1,2\n")
        with pytest.raises(JaxgaError, match=f"{name} is in the way"):
            run("rank", table, "--out", out)
        (out / name).write_bytes(before[name])
    run("rank", table, "--out", out)
    assert [contents(earlier) for earlier in out.glob("earlier/*")] == [before]


def test_a_file_that_appears_during_the_work_is_left_alone(tmp_path):
    with folder.claim(tmp_path):
        (tmp_path / "ranking.csv").write_text("mine")
        with pytest.raises(JaxgaError, match="in the way"):
            folder.publish(tmp_path, lambda draft: (draft / "ranking.csv").write_text("ours"))
    assert contents(tmp_path) == {"ranking.csv": b"mine"}
