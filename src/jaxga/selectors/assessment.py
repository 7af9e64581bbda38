"""A selector measured on rows that it never saw: what `jaxga evolve` does, from Python."""

from collections.abc import Sequence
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
from jaxga.docstrings import documented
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
    """What `assess` returns: the held-out scores, and the search that they belong to.

    Printing it gives a summary in words. Every score is in the selector's metric, and higher is
    better. Each outer fold chose its own columns, so the scores are those of the whole procedure.
    The columns to use are in `result.selected`.

    Attributes
    ----------
    verdict : str
        "better", "as good", "worse" or "inconclusive" compares the subset with all columns.
        "no signal" and "too few rows" say that neither clearly beats chance, and the second that
        more rows might show a signal.
    has_signal : bool
        Whether the subset or all columns clearly beat chance.
    subset_has_signal : bool
        Whether the subset does.
    selected, selected_low, selected_high : float
        The held-out score of the chosen columns, and the ends of its 95% interval.
    all_features : float
        The held-out score of all columns.
    no_features : float
        Chance: the score of the best answer that uses no column.
    random_subsets : float
        The mean score of random subsets as large as the chosen ones.
    gain, gain_low, gain_high : float
        `selected` less `all_features`, and the ends of its 95% interval.
    margin : float
        The largest loss against all columns that counts as "as good".
    baselines : list of Baseline
        One for the selector's `keep`, if it has any, and then one for each of the `baselines`. It
        has its `columns`, their held-out `score`, and the chosen columns' `gain` over that, with
        a 95% interval from `gain_low` to `gain_high`.
    curve : list of CurvePoint
        The held-out score at up to about a dozen sizes. A point has its `size`, its `score`, the
        `low` and `high` ends of a 95% interval, and the `columns` that the search on all rows
        would choose at that size. With costs, it also has a limit on the `cost`.
    columns : list of ColumnEvidence
        For each chosen column, its `name`, the `stand_ins` that say nearly the same, the share
        of folds that chose it (`own_frequency`) or else a stand-in (`frequency`), and how far the
        score falls without it (`loss_without`).
    frequency : dict of str to float
        For each column that any outer fold chose, the share of folds that did.
    stability : Stability or None
        If `stability` was asked for, the columns that the halves `confirmed`, a bound on how many
        of them are `expected_false`, and each column's `frequency`.
    p_value : float or None
        If `permutations` were asked for, the p-value of the hypothesis that there is no signal.
    predictions : pandas.DataFrame
        The held-out predictions. Each has its `row`, `repeat`, `fold`, `truth` and `prediction`,
        and each class's probability if the model gives those.
    splits : str
        The outer folds in words, such as "2 x 5 outer folds, whole groups".
    folds : list of FoldResult
        Each outer fold's chosen `columns` and its own scores.
    other_splits : OtherSplits or None
        Where the table leaves open which rows belong together and that matters, the score of
        `all_features` when the rows are split in the other way, which `by` names.
    failed_fits : int
        How many of the models failed to train. Each scores as chance does.
    methods : str
        A paragraph for a paper, which states what this run did.
    result : Evolution
        The search on all rows, as in `GeneticSelector.result_`.

    Examples
    --------
    >>> import numpy as np
    >>> from jaxga import GeneticSelector, assess
    >>> X = np.random.default_rng(0).normal(size=(200, 4))
    >>> found = assess(GeneticSelector("linear", max_features=2), X, X[:, 0] + 2 * X[:, 2])
    >>> [(point.columns, point.score > 0.95) for point in found.curve]
    [(['x2'], False), (['x0', 'x2'], True)]
    >>> found.predictions.columns.tolist()
    ['row', 'repeat', 'fold', 'truth', 'prediction']
    """

    p_value: float | None
    result: Evolution

    @property
    def columns(self) -> list[ColumnEvidence]:
        """The evidence for each chosen column."""
        return self.result.columns

    @property
    def stability(self) -> Stability | None:
        """The columns that halves of the rows agree on, or None if that was not asked for."""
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
        """Write the report and, if the selector has `refit=True`, the model for `jaxga.load`.

        Parameters
        ----------
        folder : str or path
            Where to write. It is made if need be. A result that is already there moves into its
            subfolder `earlier`.
        """
        save_result(self.result, folder)

    def __str__(self) -> str:
        return "\n".join(summary(self.result))

    __repr__ = __str__


@documented(AssessmentOptions)
def assess(
    selector: GeneticSelector,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    order: Any = None,
    outer_folds: Any = None,
    holdout: float | None = None,
    permutations: int = 0,
    stability: int = 0,
    judge: Any = None,
    baselines: Sequence[Sequence[str | int]] | None = None,
) -> Assessment:
    """Measure a selector on rows that its search never saw.

    The rows are split into outer folds. Each fold repeats the whole search on its training rows,
    and tests the winner on its other rows. One more search, on all the rows, gives the columns to
    use. This is what `jaxga evolve` does, and it gives the same result.

    Parameters
    ----------
    selector : GeneticSelector
        The search to measure. It need not be fitted, and it is not changed.
    {X, y, groups, sample_weight, order}
    {options}

    Returns
    -------
    Assessment
        The held-out scores with their intervals, and a verdict. Printing it gives a summary, and
        `help` on it lists its attributes. The chosen columns are in its `result.selected`.

    Examples
    --------
    >>> import numpy as np
    >>> from jaxga import GeneticSelector, assess
    >>> X = np.random.default_rng(0).normal(size=(200, 4))
    >>> y = X[:, 0] + X[:, 2] > 0
    >>> selector = GeneticSelector("linear", max_features=2)
    >>> found = assess(selector, X, y, outer_folds=5, baselines=[["x0"]])
    >>> found.result.selected
    ['x0', 'x2']
    >>> found.has_signal, found.selected > 0.9, round(found.no_features, 2)
    (True, True, 0.5)

    The two columns clearly beat the first one alone.

    >>> found.baselines[0].gain_low > 0
    True
    """
    if not isinstance(selector, GeneticSelector):
        raise JaxgaError(
            "assess takes a GeneticSelector. For a ranking, use `jaxga rank --ablate`."
        )
    assessment = AssessmentOptions(
        outer_folds=outer_folds,
        holdout=holdout,
        permutations=permutations,
        stability=stability,
        judge=judge,
        baselines=baselines,
    )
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
