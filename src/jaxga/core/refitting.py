"""The final model, fitted on the chosen columns and every row."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jaxga.core.predictor import Origin, Predictor
from jaxga.core.setup import Run
from jaxga.models.ensemble import Ensemble
from jaxga.resampling.seeds import model_seeds
from jaxga.resampling.splits import Split
from jaxga.scoring.candidates import Blend, member_seed
from jaxga.tables.dataset import Dataset
from jaxga.tables.schema import columns_of


def refit(
    run: Run, dataset: Dataset, like: Dataset, names: Sequence[str], blend: Blend
) -> Predictor:
    """On these columns of `dataset`, which is what a run made of the user's table, `like`."""
    model, resampler = run.model, run.resampler
    rows, metric, wanted = dataset.usable_rows, model.metric, np.isin(dataset.names, names)
    chosen = replace(dataset.only(np.flatnonzero(wanted)), features=None)
    (fold,) = resampler.folds(chosen, [Split(rows, rows[:0])])
    trained_on, features = fold, np.arange(len(chosen.names))
    if model.in_place:
        (trained_on,) = resampler.folds(replace(dataset, features=None), [Split(rows, rows[:0])])
        features = np.flatnonzero(wanted)
    seed = int(model_seeds(resampler.seed, "refit", 1)[0])
    members = [
        member.refit(trained_on, features, int(member_seed(seed, level)), level)
        for _, member, level in (run.candidates[at] for at in blend.members)
    ]
    fitted = members[0]
    if len(members) > 1 or blend.calibration:
        fitted = Ensemble(members, blend.weights, blend.calibration)
    return Predictor(
        like.names,
        tuple(columns_of(chosen)),
        like.classes,
        fold.view.encoder,
        fitted,
        dataset.source is not None,
        model.gives_probabilities,
        Origin(
            None if metric.custom else metric.name, metric.positive if metric.of_one_class else None
        ),
    )
