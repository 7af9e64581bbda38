from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

from jaxga.assessment.held_out import Baseline
from jaxga.report.class_plots import calibration_of, roc_of


def predictions(evolution, classes, rows=400):
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=rows)
    odds = np.exp(rng.normal(size=(classes, rows)).round() + np.eye(classes)[:, truth])
    shares = (odds / odds.sum(axis=0, keepdims=True)).round(6)
    return replace(
        evolution.predictions,
        row=np.arange(rows),
        truth=truth,
        weights=np.ones(rows),
        probabilities=shares,
        confidence=np.log(shares),
    )


@pytest.mark.parametrize(("classes", "code"), [(2, 0), (2, 1), (3, 2)])
def test_the_area_is_scikit_learns_with_ties_and_weights(evolution, classes, code):
    found = replace(predictions(evolution, classes), weights=np.arange(400) % 3 + 0.5)
    area = roc_auc_score(
        found.truth == code, found.probabilities[code], sample_weight=found.weights
    )
    assert roc_of(found, found.confidence, code).area == pytest.approx(area)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_calibration_is_scikit_learns(evolution, classes):
    found = predictions(evolution, classes)
    seen, said = calibration_curve(
        found.truth == 1, found.probabilities[1], n_bins=10, strategy="quantile"
    )
    np.testing.assert_allclose(calibration_of(found, 1), [said, seen])


def test_the_legends_hold_areas_and_names_as_text(write, evolution):
    found = evolution.predictions
    result = replace(
        evolution,
        held_out=replace(
            evolution.held_out, baselines=[Baseline(["$x$", "温度<"], 0.6, 0.2, 0, 1)]
        ),
        predictions=replace(found, classes=("a", "_हाँ\x02"), baselines=[found.confidence[::-1]]),
    )
    folder = write(result).folder
    roc, calibration = (
        {" ".join(each.text.split()) for each in ElementTree.parse(path).iterfind(".//{*}text")}
        for path in (folder / "figure-roc.svg", folder / "figure-calibration.svg")
    )
    assert {"1.000 selected", "0.000 baseline", "$x$, 温度<", "false positive rate"} <= roc
    assert "_हाँ\ufffd" in calibration
    assert matplotlib.rcParams["svg.fonttype"] == "path"
