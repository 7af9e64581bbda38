"""Predictions as tables: a row for each, or counted by class."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxga.assessment.predictions import Predictions
from jaxga.core.predict import Answers
from jaxga.core.predictor import Predictor
from jaxga.scoring.formulas import log_probabilities
from jaxga.tables.names import distinct, level


def held_out_frame(found: Predictions) -> pd.DataFrame:
    frame = pd.DataFrame({"row": found.row, "repeat": found.repeat, "fold": found.fold})
    frame["truth"] = _labels(found.truth, found.classes)
    frame["prediction"] = _labels(found.prediction, found.classes)
    frame = pd.concat([frame, _probabilities(found.probabilities, found.classes)], axis=1)
    return frame.sort_values(["repeat", "row"], ignore_index=True)


def new_frame(answers: Answers, predictor: Predictor) -> pd.DataFrame:
    classes, outputs, shares = predictor.classes, answers.outputs, None
    said = outputs[: len(classes)].argmax(axis=0) if classes else outputs[0]
    if classes and predictor.gives_probabilities:
        shares = np.exp(log_probabilities(outputs[-len(classes) :]))
    own = pd.concat(
        [pd.DataFrame({"prediction": _labels(said, classes)}), _probabilities(shares, classes)],
        axis=1,
    )
    names = distinct([*own.columns, *answers.ids.columns])[own.shape[1] :]
    return pd.concat([answers.ids.set_axis(names, axis=1).reset_index(drop=True), own], axis=1)


def confusion(found: Predictions) -> np.ndarray:
    """Rows of each true class by predicted class, as the mean over the rounds of folds."""
    assert found.classes is not None
    counts = np.zeros((len(found.classes),) * 2)
    np.add.at(counts, (found.truth, found.prediction), 1)
    return counts / found.repeat.max()


def confusion_rows(found: Predictions, most: int = 12) -> list[list[str]]:
    """A header, then a row for each class. With many classes, only their sizes and recalls."""
    counts, names = confusion(found), [level(label) for label in found.classes or ()]
    shown = slice(len(names) * (len(names) <= most))
    return [["true class", *(f"said {name}" for name in names[shown]), "rows", "recall"]] + [
        [name, *(f"{n:,.0f}" for n in (*row[shown], row.sum())), f"{row[at] / row.sum():.0%}"]
        for at, (name, row) in enumerate(zip(names, counts, strict=True))
        if row.any()
    ]


def _labels(codes: np.ndarray, classes: Sequence[object] | None) -> np.ndarray:
    return codes if classes is None else np.array(classes)[codes]


def _probabilities(shares: np.ndarray | None, classes: Sequence[object] | None) -> pd.DataFrame:
    if shares is None or classes is None:
        return pd.DataFrame()
    names = [f"probability_{level(label)}" for label in classes]
    return pd.DataFrame(shares.T.astype(np.float32), columns=names)
