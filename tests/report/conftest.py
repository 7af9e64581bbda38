"""Results written out by hand, so that the report is tested without any training."""

import csv
from dataclasses import dataclass
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from jaxga.assessment.columns import ColumnEvidence
from jaxga.assessment.curve import CurvePoint
from jaxga.assessment.held_out import FoldResult, HeldOut
from jaxga.assessment.permutation import PermutationTest
from jaxga.assessment.predictions import GroupScore, Predictions
from jaxga.assessment.stability import Stability
from jaxga.core.results import Evolution, Provenance, ScoredSubset
from jaxga.report.files import write_files
from jaxga.search.archive import Generation
from jaxga.tables.read import Table
from jaxga.tables.roles import assign_roles

NAMES = ["<script>", "=1+1", "[bold]", "$x$", "温度"]


class Page(HTMLParser):
    """What a browser would take for text, tags and addresses."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.addresses, self.pieces = [], [], []
        self.feed(source)
        self.text = " ".join("".join(self.pieces).split())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.addresses += [value for key, value in attrs if key in ("src", "href")]
        self.pieces.append(" " * (tag != "bdi"))

    def handle_data(self, data):
        if self.lasttag not in ("style", "title"):
            self.pieces.append(data)


@dataclass
class Report:
    folder: Path

    @property
    def files(self):
        return {path.name for path in self.folder.iterdir()}

    @property
    def page(self):
        return Page((self.folder / "report.html").read_text(encoding="utf-8"))

    def rows(self, name):
        with (self.folder / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.reader(file))


@pytest.fixture
def frame():
    values = np.random.default_rng(0).normal(size=(12, 5)).round(2)
    return pd.DataFrame(values, columns=NAMES).assign(
        subject=list("aabbccddeeff"), label=["<b>yes", "=no"] * 6
    )


@pytest.fixture
def write(tmp_path, frame):
    def write(result, roles=None, table="the built-in synthetic table"):
        write_files(tmp_path, result, roles or assign_roles(Table(frame)), table)
        return Report(tmp_path)

    return write


@pytest.fixture
def provenance():
    settings = {"epochs": 12, "keep": ["<script>"], "network": {"hidden": [16, 16]}}
    return Provenance(
        settings, 3, "2 CPU cores", "xla", "float32", {"jax": "0.1.2"}, 9, 1, {"search": 0.5}
    )


@pytest.fixture
def evolution(provenance):
    chosen = ["<script>", "=1+1", "温度"]
    subsets = [
        ScoredSubset(["$x$"], 0.55, "scored"),
        ScoredSubset(["[bold]", "$x$"], np.nan, "dropped"),
        ScoredSubset(chosen, 0.912, "scored"),
        ScoredSubset(NAMES[:2], np.nan, "failed"),
    ]
    folds = [
        FoldResult(chosen, 0.93, 0.81, 0.70, 0.5, 0.6),
        FoldResult(["=1+1", "$x$"], 0.95, 0.79, 0.72, 0.5, 0.6),
    ]
    frequency = {"=1+1": 1.0, "<script>": 0.5, "温度": 0.5, "$x$": 0.5}
    shares = np.array([[0.9, 0.2, 0.4, 0.3], [0.1, 0.8, 0.6, 0.7]])
    return Evolution(
        features=NAMES,
        rows=12,
        selected=chosen,
        metric="balanced_accuracy",
        search_score=0.912,
        search="genetic",
        generations=2,
        subsets_evaluated=4,
        subsets_failed=1,
        folds_skipped=0,
        search_rows=12,
        pair_coverage=1.0,
        held_out=HeldOut(
            0.8,
            0.75,
            0.85,
            0.71,
            0.5,
            0.6,
            0.09,
            0.04,
            0.14,
            0.02,
            "better",
            "2 folds",
            frequency,
            folds,
            0,
            [CurvePoint(1, 0.6, 0.5, 0.7, ["$x$"]), CurvePoint(5, 0.71, 0.6, 0.8, NAMES)],
            subset_has_signal=True,
        ),
        permutation=PermutationTest(0.25, "among rows", [0.6, 0.65, 0.62], 0.912),
        best_by_size=[subsets[0], subsets[2]],
        rankings={"correlation": [0.1, -0.4, 0.0, 0.2, -0.3]},
        history=[Generation(1, 0.55, 1, 0.5, 2.5, 2), Generation(2, 0.912, 3, 0.7, 1.5, 4)],
        subsets=subsets,
        interrupted=False,
        provenance=provenance,
        columns=[ColumnEvidence("=1+1", 1.0, 0.5, 0.123, ["[bold]"])],
        stability=Stability(0.7, {"<script>": 1.0, "$x$": 0.25}, ["<script>"], 0.4, 0.75, 4),
        predictions=Predictions(
            *np.array([[0, 1, 2, 3], [1] * 4, [1, 1, 2, 2], [0, 1, 0, 1], [0, 1, 1, 1], [1] * 4]),
            ("<b>yes", "=no"),
            shares,
            np.log(shares),
            [],
            "accuracy",
            [GroupScore("<u>a", 2, 1.0), GroupScore("b", 2, 0.5)],
        ),
    )
