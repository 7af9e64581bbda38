"""A selector measured on rows that it never saw: what `jaxga evolve` does, from Python."""

from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import pandas as pd
from sklearn.base import clone

from jaxga.assessment.columns import ColumnEvidence
from jaxga.assessment.held_out import HeldOut
from jaxga.assessment.plan import FOLDS
from jaxga.assessment.stability import Stability
from jaxga.core.evolve import evolve
from jaxga.core.results import Evolution
from jaxga.errors import JaxgaError
from jaxga.options import AssessmentOptions
from jaxga.report.answers import held_out_frame
from jaxga.report.methods import methods
from jaxga.report.repeat import assess_call, with_command
from jaxga.report.text import summary
from jaxga.selectors.base import opened, save_result
from jaxga.selectors.genetic import GeneticSelector
from jaxga.selectors.implied import order_of, task_of


@dataclass(frozen=True, kw_only=True)
class Assessment(HeldOut):
    """The held-out scores, baselines, stability and verdict, with the run that they belong to."""

    p_value: float | None
    result: Evolution

    @property
    def columns(self) -> list[ColumnEvidence]:
        return self.result.columns

    @property
    def stability(self) -> Stability | None:
        return self.result.stability

    @property
    def predictions(self) -> pd.DataFrame:
        """What each outer fold's winner said of its held-out rows."""
        assert self.result.predictions is not None
        return held_out_frame(self.result.predictions)

    @property
    def methods(self) -> str:
        """A paragraph for a paper, which states what this run did."""
        return methods(self.result)

    def save(self, folder: str | PathLike) -> None:
        """Write what `--out` does. The model is among it if the selector has `refit=True`."""
        save_result(self.result, folder)

    def __str__(self) -> str:
        return "\n".join(summary(self.result))

    __repr__ = __str__


def assess(
    selector: GeneticSelector,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    order: Any = None,
    **options: Any,
) -> Assessment:
    """Repeat the selector's search inside outer folds, and test each winner on the rows left out.

    `options` are `outer_folds` (a number, a splitter or a list of splits), `holdout`,
    `permutations`, `stability` and `judge`. The selector is not changed, and need not be
    fitted. This is what `jaxga evolve` does, and it gives the same result.
    """
    if not isinstance(selector, GeneticSelector):
        raise JaxgaError(
            "assess takes a GeneticSelector. For a ranking, use `jaxga rank --ablate`."
        )
    assessment = AssessmentOptions(**options)
    if assessment.outer_folds == 0:
        raise JaxgaError("assess needs held-out rows: outer_folds must be at least 2.")
    if selector.preset and assessment.holdout is None:
        assessment.outer_folds = FOLDS if assessment.outer_folds is None else assessment.outer_folds
    copy, judged = clone(selector), task_of(assessment.judge)
    copy.task = copy._task or judged
    if judged not in (None, copy.task):
        raise JaxgaError(f"The judge is for {judged}, but the selector is for {copy.task}.")
    dataset = copy._rows(X, y, groups, sample_weight, order_of(order, assessment.outer_folds, y))
    with opened(dataset, copy, copy.verbose) as run:
        result = evolve(run, dataset, copy, assessment, refitted=True)
    call = assess_call(selector, assessment, result.provenance.seed, groups, sample_weight, order)
    result = with_command(result, call)
    if not copy.refit:  # The model was only needed for the columns' effects.
        result = replace(result, predictor=None)
    return Assessment(**vars(result.held_out), p_value=result.p_value, result=result)
