"""What the search on all the rows did, with genes turned back into columns."""

import math

import numpy as np

from jaxga.core.results import Evolution, Provenance, ScoredSubset, Size, Sizing, positive_of
from jaxga.core.selection import Selection
from jaxga.ranking.correlation import Basis, target_correlation
from jaxga.ranking.scouting import Scouting
from jaxga.resampling.resampler import InnerFolds
from jaxga.search.archive import SCORED, Archive
from jaxga.search.ladder import Choice
from jaxga.search.space import Space
from jaxga.tables.dataset import Dataset


def described(selection: Selection, provenance: Provenance) -> Evolution:
    procedure, problem, search = selection.procedure, selection.problems[0], selection.searches[0]
    dataset, history = problem.dataset, selection.history
    scouting = next(iter(selection.scoutings), None)
    archive, entries = search.archive, search.archive.entries(search.place)
    subsets = _scored(dataset, archive, entries)
    best_by_size = archive.best_by_size(entries[archive.status[entries] == SCORED])
    return Evolution(
        features=list(dataset.names),
        rows=problem.unsampled,
        selected=dataset.names_of(search.genes),
        metric=procedure.model.metric.name,
        positive=positive_of(procedure.model.metric, dataset),
        findings=list(dataset.findings),
        search_score=search.score,
        search="exhaustive" if procedure.strategy.exhaustive else "genetic",
        generations=len(history or ()),
        subsets_evaluated=len(subsets),
        subsets_failed=sum(subset.status == "failed" for subset in subsets),
        folds_skipped=problem.skipped,
        search_rows=len(problem.rows),
        pair_coverage=scouting.pair_coverage if scouting else None,
        held_out=None,
        permutation=None,
        best_by_size=_scored(dataset, archive, best_by_size),
        rankings=_rankings(problem, scouting) if selection.scoutings else {},
        history=history or [],
        subsets=subsets,
        interrupted=False,
        provenance=provenance,
        sizing=_sizing(dataset, procedure.space, search.choice) if search.winner >= 0 else None,
        cost=procedure.space.cost(search.genes),
    )


def _sizing(dataset: Dataset, space: Space, choice: Choice) -> Sizing:
    sizes = [
        Size(len(rung.genes), rung.score, dataset.names_of(rung.genes), space.cost(rung.genes))
        for rung in choice.rungs
        if math.isfinite(rung.score)
    ]
    return Sizing(choice.reason, choice.margin, sizes)


def _scored(dataset: Dataset, archive: Archive, entries: np.ndarray) -> list[ScoredSubset]:
    subsets = []
    for entry in entries.tolist():
        score, status = float(archive.estimate[entry]), "scored"
        if score == -math.inf or archive.status[entry] != SCORED:
            score, status = math.nan, "failed" if score == -math.inf else "dropped"
        subsets.append(ScoredSubset(dataset.names_of(archive.genes(entry)), score, status))
    return subsets


def _rankings(problem: InnerFolds, scouting: Scouting | None) -> dict[str, list[float]]:
    dataset, rows = problem.dataset, problem.rows
    by_gene = {"correlation": target_correlation(dataset, rows, Basis.of(dataset, rows))}
    if scouting:
        by_gene["scout"] = scouting.score
    return {name: scores[dataset.gene_of_column].tolist() for name, scores in by_gene.items()}
