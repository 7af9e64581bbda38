"""What the selection on all the rows did, with features turned back into columns."""

import math
from dataclasses import replace

import numpy as np

from jaxga.core.procedure import Procedure
from jaxga.core.results import Evolution, Provenance, ScoredSubset, Size, Sizing, positive_of
from jaxga.core.selection import Selection
from jaxga.ranking.correlation import Basis, target_correlation
from jaxga.ranking.scouting import Scouting
from jaxga.resampling.resampler import InnerFolds
from jaxga.search.archive import Evolved
from jaxga.search.choice import Choice
from jaxga.search.space import Space
from jaxga.subsets import joined, keys_of, subsets_of
from jaxga.tables.dataset import Dataset
from jaxga.tables.names import level


def described(
    selection: Selection, problem: InnerFolds, procedure: Procedure, provenance: Provenance
) -> Evolution:
    dataset, choice, scouting = problem.dataset, selection.choice, selection.scouting
    evolved = _with_choice(selection)
    order = choice.order if selection.order is None else selection.order
    subsets = [_scored(dataset, evolved, entry) for entry in range(len(evolved.scores))]
    return Evolution(
        features=list(dataset.names),
        rows=problem.unsampled,
        selected=dataset.names_of(choice.chosen),
        metric=procedure.model.metric.name,
        positive=positive_of(procedure.model.metric, dataset),
        findings=list(dataset.findings),
        search_score=selection.search_score,
        search="exhaustive" if procedure.strategy.exhaustive else "genetic",
        generations=len(evolved.history),
        subsets_evaluated=len(subsets),
        subsets_failed=sum(subset.status == "failed" for subset in subsets),
        folds_skipped=problem.skipped,
        search_rows=len(problem.rows),
        pair_coverage=scouting.pair_coverage if scouting else None,
        held_out=None,
        permutation=None,
        best_by_size=[subsets[entry] for entry in evolved.best_by_size()],
        rankings=_rankings(problem, scouting) if selection.elimination else {},
        history=evolved.history,
        subsets=subsets,
        interrupted=False,
        provenance=provenance,
        sizing=_sizing(dataset, procedure.space, choice),
        cost=procedure.space.cost(choice.chosen),
        elimination=selection.elimination,
        ranking=(1 + np.argsort(order)[dataset.feature_of_column]).tolist(),
        class_counts=_class_counts(dataset),
        inner_folds=len(problem.search),
        validation_folds=len(problem.validation),
    )


def _class_counts(dataset: Dataset) -> dict[str, int] | None:
    if dataset.classes is None:
        return None
    counts = np.bincount(dataset.target[dataset.usable_rows], minlength=len(dataset.classes))
    return dict(zip(map(level, dataset.classes), counts.tolist(), strict=True))


def _with_choice(selection: Selection) -> Evolved:
    """The chosen subset has been scored on every fold, though the search may not have tried it."""
    evolved, chosen = selection.evolved, subsets_of([selection.choice.chosen])
    tried = keys_of(evolved.subsets) == keys_of(chosen)
    if (tried & evolved.complete).any():
        return evolved
    return replace(
        evolved,
        subsets=joined([evolved.subsets[~tried], chosen]),
        scores=np.append(evolved.scores[~tried], selection.search_score),
        complete=np.append(evolved.complete[~tried], True),
        fitness=np.append(evolved.fitness[~tried], -np.inf),
    )


def _sizing(dataset: Dataset, space: Space, choice: Choice) -> Sizing:
    sizes = [
        Size(len(features), score, dataset.names_of(features), space.cost(features))
        for features, score in choice.candidates
        if math.isfinite(score)
    ]
    return Sizing(choice.reason, choice.margin, sizes)


def _scored(dataset: Dataset, evolved: Evolved, entry: int) -> ScoredSubset:
    columns, score = dataset.names_of(evolved.features(entry)), float(evolved.scores[entry])
    if score == -math.inf:
        return ScoredSubset(columns, math.nan, "failed")
    if not evolved.complete[entry]:
        return ScoredSubset(columns, math.nan, "dropped")
    return ScoredSubset(columns, score, "scored")


def _rankings(problem: InnerFolds, scouting: Scouting | None) -> dict[str, list[float]]:
    dataset, rows = problem.dataset, problem.rows
    scores = {"correlation": target_correlation(dataset, rows, Basis.of(dataset, rows))}
    if scouting:
        scores["scout"] = scouting.score
    return {name: own[dataset.feature_of_column].tolist() for name, own in scores.items()}
