"""The last stage of a selection: a subset for each size, and then the size."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from jaxga.search.archive import Evolved
from jaxga.search.prior import Order
from jaxga.search.space import Features, Space
from jaxga.subsets import subsets_of
from jaxga.validation import Validation

SIGNAL = 3.5
"""The standard errors of evidence that make a signal, where the best of many sizes is tested."""
BETTER = 2.0
"""The lead, in standard errors, by which one path or subset takes the place of another."""
MOST_LOST = 0.005
"""The share of the best size's lead over no columns that a smaller size may give up."""
PLATEAU = 5

Reason = Literal["only size", "no signal", "within margin", "top score"]
Validate = Callable[[Sequence[Sequence[Features]]], list[list[Validation]]]
"""For some subsets of each problem, how the user's model does on its validation folds."""


class Candidate(NamedTuple):
    features: Features
    validation: Validation


@dataclass(frozen=True)
class Path:
    """What an elimination found."""

    method: str
    order: Order
    """The last feature to go is the first."""
    steps: list[Candidate]
    """The order's head at each size. The validation is not of that very subset: each fold scored
    the head of its own order, which its test rows had no part in."""
    baseline: Validation
    """Of a model with no columns."""
    originals: Order
    """The feature of which each is a copy, or else itself."""
    proven: Features = ()
    """The largest subset whose own validation has earned a place among the steps."""


@dataclass(frozen=True)
class Choice:
    chosen: Features
    reason: Reason
    order: Order
    """The sizes without a candidate take its head."""
    candidates: list[tuple[Features, float]]
    """A subset of each size that was compared, from the smallest up, with the size's score."""
    margin: float = 0.0
    """How far below the best size's score the chosen size was allowed to be."""

    def at(self, limit: float, space: Space) -> Features:
        """What would be chosen at this size, or within this cost."""
        fitting = [own for own, _ in self.candidates if space.fits(own, limit)]
        if fitting and (space.costs is not None or len(fitting[-1]) == limit):
            return fitting[-1]
        return space.within(self.order, limit)


def best_method(curves: Mapping[str, Sequence[Validation]]) -> str:
    """Each is judged at its best size. The first stands, unless another is clearly better."""
    best = {method: min(curve, key=_loss) for method, curve in curves.items()}
    first, *others = best
    better = [method for method in others if best[method].lead_over(best[first]) > BETTER]
    return min(better, key=lambda method: best[method].loss, default=first)


def challenge(
    validate: Validate, paths: Sequence[Path], evolved: Sequence[Evolved], space: Space
) -> list[Path]:
    """Test each search's best subsets. Where one earns a place, test the larger heads too.

    It may owe its place to a model that is stronger than the elimination's, as on a tall table.
    The larger sizes would then seem to add nothing.
    """
    fronts = [_front(search, path, space) for search, path in zip(evolved, paths, strict=True)]
    paths = _tested(validate, paths, fronts, space)
    larger = [_beyond_proven(path, space) for path in paths]
    return _tested(validate, paths, larger, space) if any(larger) else paths


def _beyond_proven(path: Path, space: Space) -> list[Features]:
    if not path.proven:
        return []
    return [
        s.features for s in path.steps if not space.fits(s.features, space.measure(path.proven))
    ]


def _tested(
    validate: Validate, paths: Sequence[Path], fronts: Sequence[list[Features]], space: Space
) -> list[Path]:
    """Validate these subsets, and beside them the path's heads of the same sizes."""
    asked = []
    for path, front in zip(paths, fronts, strict=True):
        measures = set(map(space.measure, front))
        heads = [step.features for step in path.steps if space.measure(step.features) in measures]
        asked.append([*dict.fromkeys([*front, *heads])])
    return [
        _challenged(path, front, dict(zip(subsets, found, strict=True)), space)
        for path, front, subsets, found in zip(paths, fronts, asked, validate(asked), strict=True)
    ]


def _front(search: Evolved, path: Path, space: Space) -> list[Features]:
    """The search's best subsets, with each copy turned into its original where that is allowed."""
    front: dict[float, Features] = {}
    for bred in search.front(space):
        plain = tuple(np.unique(path.originals[list(bred)]).tolist())
        own = plain if space.allows(subsets_of([plain]))[0] else bred
        front[space.measure(own)] = own
    return [front[measure] for measure in sorted(front)]


def _challenged(
    path: Path, front: Sequence[Features], validated: dict[Features, Validation], space: Space
) -> Path:
    """The path, with those of the search's subsets that have earned a place on it.

    The validation rows helped to find such a subset, so its own validation is too good. It counts
    only if the evidence for it is clear after allowing for all the subsets that could have been
    found instead. The larger sizes then hold it too, and count with what they add to it.

    Short of that, a subset that beats the path's head of its size under the same model
    takes that head's place, and the size keeps the path's validation.
    """
    steps, order, proven = list(path.steps), path.order, {*space.forced, *path.proven}
    for features in front:
        own = validated[features]
        smaller = [s for s in steps if space.fits(s.features, space.measure(features))]
        rival = min((s.validation for s in smaller), key=_loss, default=path.baseline)
        head = next((s for s in smaller[-1:] if _alike(s.features, features, space)), None)
        larger = steps[len(smaller) :]
        # The luckiest of n tries is ahead by at most the root of 2 ln n standard errors.
        tries = math.comb(space.features - len(proven), len({*features} - proven))
        evidence = min(own.evidence_over(rival), own.evidence_over(path.baseline))
        if own.loss < rival.loss and evidence > math.sqrt(SIGNAL**2 + 2 * math.log(tries)):
            proven |= {*features}
            path = replace(path, proven=features)
            order = order[np.argsort(~np.isin(order, features), kind="stable")]
            if space.costs is None:
                heads = [space.head(order, len(step.features)) for step in larger]
                larger = [Candidate(h, _stacked(own, rival, larger, h)) for h in heads]
            steps = [*(s for s in smaller if s is not head), Candidate(features, own), *larger]
        elif head and own.lead_over(validated.get(head.features, own)) > BETTER:
            steps = [s._replace(features=features) if s is head else s for s in steps]
    return replace(path, order=order, steps=steps)


def _stacked(
    own: Validation, rival: Validation, steps: Sequence[Candidate], subset: Features
) -> Validation:
    """Of a subset that holds a bred one, `own`, and with it the largest of the steps that fits."""
    within = [step.validation for step in steps if {*step.features} <= {*subset}]
    if not within:
        return own
    # A fitted step never does harm, so the best of many would gain by luck alone.
    stacked = own.with_step(rival, within[-1])
    return stacked if stacked.evidence_over(own) > SIGNAL else min(own, within[-1], key=_loss)


def choose_size(path: Path, space: Space, tolerance: float | None) -> Choice:
    """The fewest features that predict as well as the best size. With no signal, the fewest.

    "As well" is within `MOST_LOST` of its loss, or within the user's `tolerance` of its score.
    To join the kept features, others must show a signal beyond theirs.
    """
    candidates = [(step.features, step.validation.score) for step in path.steps]
    best = min((step.validation for step in path.steps), key=_loss)
    if len(candidates) == 1:
        return Choice(candidates[0][0], "only size", path.order, candidates)
    if best.signal_over(path.baseline) < SIGNAL:
        cheapest = space.within(path.order, space.lowest_limit)
        if not _alike(cheapest, candidates[0][0], space):
            candidates.insert(0, (cheapest, path.baseline.score))
        return Choice(candidates[0][0], "no signal", path.order, candidates)
    top = float(np.fmax.reduce([score for _, score in candidates]))
    first = path.steps[0]
    if first.features == space.forced and best.signal_over(first.validation) < SIGNAL:
        enough = [True]
    elif tolerance is None:
        enough = _nearly_as_good(best, [step.validation for step in path.steps], path.baseline)
    else:
        enough = [score >= top - tolerance - 1e-9 * abs(top) for _, score in candidates]
    chosen, score = candidates[int(np.argmax(enough))]
    margin = top - score if tolerance is None else tolerance
    return Choice(chosen, "within margin", path.order, candidates, margin)


def _nearly_as_good(
    best: Validation, sizes: Sequence[Validation], baseline: Validation
) -> list[bool]:
    """The least of many losses owes something to luck. So it is enough to match the best run of
    `PLATEAU` sizes, for a size that the best does not clearly beat."""
    losses, worst = np.array([own.loss for own in sizes]), baseline.loss
    if not best.loss < worst < math.inf:  # No columns have no score, or the best one.
        worst = losses.max(where=losses < math.inf, initial=best.loss)
    plateau = min(losses[start : start + PLATEAU].mean() for start in range(len(losses)))
    bars = [plateau if best.lead_over(own) <= BETTER else best.loss for own in sizes]
    return list(losses <= np.add(bars, MOST_LOST * (worst - best.loss)))


def by_top_score(search: Evolved, space: Space) -> Choice:
    """The paper's rule: the best search score wins, and so it does at each size."""
    order = space.by_cost[np.argsort(~np.isin(space.by_cost, search.leader), kind="stable")]
    subsets = [search.features(entry) for entry in search.best_by_size()]
    if space.costs is not None:
        subsets = search.front(space)
    reason: Reason = "top score" if space.count > 1 else "only size"
    return Choice(search.leader, reason, order, [(each, math.nan) for each in subsets])


def _loss(validation: Validation) -> float:
    return validation.loss


def _alike(first: Features, second: Features, space: Space) -> bool:
    return space.measure(first) == space.measure(second)
