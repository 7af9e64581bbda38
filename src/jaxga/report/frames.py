"""A result's long lists as data frames, for the CSV files and the page."""

import heapq
import json
from collections import Counter
from functools import cache, partial

import numpy as np
import pandas as pd

from jaxga.assessment.columns import ColumnEvidence
from jaxga.core.effects import Effects
from jaxga.core.results import Evolution, Ranking, ScoredSubset
from jaxga.paper.results import Reproduction
from jaxga.report.labels import cell_labels
from jaxga.tables.names import level
from jaxga.tables.roles import Roles

MOST_LEADERS = 50


def leaders(result: Evolution) -> list[ScoredSubset]:
    """The top tenth of the scored subsets by search score, up to a limit."""
    scored = [subset for subset in result.subsets if subset.status == "scored"]
    count = min(len(scored) // 10 + 1, MOST_LEADERS)
    return heapq.nlargest(count, scored, key=lambda subset: subset.search_score)


def evidence(result: Evolution) -> pd.DataFrame:
    """All that a search learnt of each column: the selected first, then the most often chosen."""
    names, best = pd.Index(result.features), leaders(result)
    counts = Counter(name for subset in best for name in subset.columns)
    shares = {}
    if result.held_out:
        shares["share_of_outer_folds"] = result.held_out.frequency
    shares["share_of_best_subsets"] = {name: count / len(best) for name, count in counts.items()}
    frame = pd.DataFrame(
        {"feature": names, "selected": names.isin(result.selected)}
        | {key: [share.get(name, 0.0) for name in result.features] for key, share in shares.items()}
        | result.rankings
    )
    keys = ["selected", *shares, *reversed(result.rankings)]
    return frame.sort_values(keys, ascending=False, key=lambda values: values.astype(float).abs())


def strongest_first(columns: list[ColumnEvidence]) -> list[ColumnEvidence]:
    return sorted(columns, key=lambda column: -np.nan_to_num(column.loss_without, nan=-np.inf))


def effects(found: Effects) -> pd.DataFrame:
    """A row for each point of each column's plot."""
    names = ["change"]
    if found.classes is not None:
        names = [f"change_{level(label)}" for label in found.classes]
    rows = [
        (effect.column.name, label, share, *change)
        for effect in found.columns
        for label, share, change in zip(
            cell_labels(effect.column, effect.points, 12),
            effect.shares,
            effect.change.T,
            strict=True,
        )
    ]
    return pd.DataFrame(rows, columns=["feature", "value", "share_of_rows", *names])


def subsets(result: Evolution) -> pd.DataFrame:
    """The columns are a JSON list, since a name may hold any separator."""
    quoted = cache(partial(json.dumps, ensure_ascii=False))
    return pd.DataFrame(
        {
            "size": [len(subset.columns) for subset in result.subsets],
            "search_score": [subset.search_score for subset in result.subsets],
            "status": [subset.status for subset in result.subsets],
            "columns": [f"[{', '.join(map(quoted, s.columns))}]" for s in result.subsets],
        }
    )


def history(result: Evolution) -> pd.DataFrame:
    names = {"best_score": "best_search_score", "mean_score": "mean_search_score"}
    return pd.DataFrame(result.history).rename(columns=names)


def ranking(result: Ranking) -> pd.DataFrame:
    frame = pd.DataFrame([vars(entry) for entry in result.ranking])
    frame.insert(0, "rank", range(1, len(frame) + 1))
    return frame


def paper_rankings(result: Reproduction) -> pd.DataFrame:
    frame = pd.DataFrame({"feature": result.features})
    for method in ("correlation", "magnitude"):
        scores = {entry.feature: entry.score for entry in getattr(result, method).ranking}
        frame[method] = [scores[name] for name in result.features]
    return frame


def reduced(roles: Roles, chosen: list[str]) -> pd.DataFrame:
    """The chosen columns and those with another role, in the table's order, without test rows."""
    wanted = {*chosen, roles.target, roles.groups, roles.order_by}
    return roles.written([name for name in roles.frame.columns if name in wanted])
