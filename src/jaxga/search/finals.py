"""After a search: its best subset at each size, and then the size."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from jaxtyping import Float, Int

from jaxga.arrays import Ids
from jaxga.search.archive import SCORED, Archive
from jaxga.search.asking import Steps, scores_on
from jaxga.search.hints import Hints
from jaxga.search.ladder import WIDE, Choice, Pick, Rung, ladder
from jaxga.search.rule import Evidence, Ruling, means_of, rule, spread
from jaxga.search.sizing import Worth, best_shrinkage, worth_of_sizes
from jaxga.search.space import Space
from jaxga.subsets import Subsets, joined, rising, sizes_of, subsets_of

NEIGHBOURS = 8
"""Subsets of up to this size are tried with each of this many leading genes added."""
SEARCHED = 16
"""Up to this size a search finds better subsets than the path. Past it, it only finds luck."""
PAST_BEST = 2
AFFORDABLE = 1024
"""A model of more columns than this is too slow to try on every fold without a reason."""
HANDICAP = 0.5
"""In standard errors: what a searched subset must beat the path's by, as it has had more luck."""


@dataclass
class Finals:
    archive: Archive
    search: int
    space: Space
    hints: Hints
    tolerance: float | None = None
    _worth: dict[float, Worth] = field(default_factory=dict)
    _found: dict[float, tuple[tuple[int, ...], np.ndarray]] = field(default_factory=dict)
    """For each limit, the best subset and its scores on the fresh folds."""

    def top_score(self) -> Choice:
        """Without fresh folds: the leader wins, and each size has its best search score."""
        rungs, limits = [], ladder(self.space)
        for limit in limits.tolist():
            best = self._best_entries(limits, limit)
            genes = self.archive.genes(best[0]) if len(best) else self._head(self._led, limit)
            rungs.append(Rung(genes, limit=limit))
        leader = Pick(self.archive.genes(self._leader))
        return Choice(
            rungs,
            leader,
            Pick(tuple(range(self.space.genes))),
            "top score" if self.space.count > 1 else "only size",
        )

    def choose(self) -> Steps[Choice]:
        yield from self._polish()
        yield from self._climb()
        ruling, rungs = self._rule(self.tolerance), []
        for limit, score, proven in zip(
            sorted(self._worth), ruling.worth.tolist(), ruling.proven, strict=True
        ):
            # Where the folds found nothing, their shrinkage would stifle what the search found.
            shrinkage = 0 if proven else self._worth[limit].shrinkage
            rungs.append(Rung(self._found[limit][0], shrinkage, limit=limit, score=score))
        everything = yield from self._whole(rungs[-1])
        if self.space.costs is not None:
            spent = 0.0 if self.tolerance is None else ruling.worth.max() - rungs[ruling.rung].score
            slack = math.inf if ruling.reason == "no signal" else max(ruling.margin - spent, 0.0)
            rungs[ruling.rung] = yield from self._pruned(rungs[ruling.rung], slack)
        chosen = rungs[ruling.rung]
        for limit in np.setdiff1d(ladder(self.space), list(self._worth)).tolist():
            genes = self._head(self._led, limit)
            below = max((rung for rung in rungs if rung.limit < limit), key=lambda r: r.limit)
            like = everything if genes == everything.genes else below
            rungs.append(Rung(genes, like.shrinkage, limit=limit))
        margin = ruling.margin
        if ruling.reason == "within margin" and self.tolerance is None:
            margin = max(margin, float(ruling.worth.max()) - chosen.score)  # after pruning
        return Choice(
            sorted(rungs, key=lambda rung: rung.limit), chosen, everything, ruling.reason, margin
        )

    def _climb(self) -> Steps[None]:
        """Try the ladder's sizes, the leader's, and those just below the one that would win."""
        limits, by_count = ladder(self.space), self.space.costs is None
        sizes = np.array([len(self._head(self.hints.path, limit)) for limit in limits.tolist()])
        first = sizes <= max(SEARCHED, sizes[0])
        first[-1] |= sizes[-1] <= AFFORDABLE
        yield from self._try(
            np.union1d(limits[first], self.archive.size[[self._leader] * by_count])
        )
        # The other rungs are slow, and are only tried up to a little past the best so far.
        while True:
            best = sorted(self._worth)[int(self._rule(None).worth.argmax())]
            wanted = np.setdiff1d(
                limits[: limits.searchsorted(best, "right") + PAST_BEST], list(self._worth)
            )
            if not len(wanted):
                break
            yield from self._try(wanted)
        if by_count and (rung := self._rule(self.tolerance).rung):
            below, above = sorted(self._worth)[rung - 1 : rung + 1]
            yield from self._try(np.linspace(below, above, 5).round())

    def _pruned(self, rung: Rung, slack: float) -> Steps[Rung]:
        """Without the genes that only came along because the cost left room for them."""
        kept, fresh = self.space.forced, range(len(self.hints.fold_paths))
        spare = [g for g in self.hints.path[::-1].tolist() if g in rung.genes and g not in kept]
        if 1 < len(rung.genes) <= WIDE:
            without = subsets_of({*rung.genes} - {gene} for gene in spare)
            left = means_of((yield from scores_on(without, self._first_fresh, fresh)))
            spare = [spare[at] for at in np.argsort(-left, kind="stable")]
        counts = np.linspace(0, len(rung.genes) - self.space.smallest, WIDE).round().astype(int)
        shorter = [sorted({*rung.genes} - {*spare[:count]}) for count in np.unique(counts)]
        scores = means_of((yield from scores_on(subsets_of(shorter), self._first_fresh, fresh)))
        last = np.flatnonzero(scores >= scores.max() - slack)[-1]
        lost = scores[0] - scores[last] if scores[0] > scores[last] else 0.0
        return replace(rung, genes=tuple(shorter[last]), score=rung.score - float(lost))

    def _whole(self, widest: Rung) -> Steps[Pick]:
        """With the shrinkage that suits all columns, or as many as are affordable."""
        genes, hints, shrinkage = self.space.genes, self.hints, widest.shrinkage
        if len(widest.genes) < genes:
            subsets = rising(hints.fold_paths[:, :AFFORDABLE])
            (shrinkage,) = yield from best_shrinkage(
                [subsets], hints.shrinkages, self._first_fresh, hints.chance
            )
        return Pick(tuple(range(genes)), int(shrinkage))

    @property
    def _leader(self) -> int:
        return int(self.archive.leaders[self.search, 0])

    @property
    def _first_fresh(self) -> int:
        return int(self.archive.first_fold[self.search]) + self.archive.folds

    @property
    def _led(self) -> Int[np.ndarray, " genes"]:
        """The path, with the leader's genes first."""
        path = self.hints.path
        return path[np.argsort(~np.isin(path, self.archive.genes(self._leader)), kind="stable")]

    def _head(self, order: np.ndarray, limit: float) -> tuple[int, ...]:
        (head,) = self.space.heads(order[None], limit)
        return tuple(head.tolist())

    def _best_entries(self, limits: np.ndarray, limit: float) -> Ids:
        """Those of this size, or with a cost since the limit before, best search score first."""
        archive, entries = self.archive, self.archive.entries(self.search)
        entries = entries[
            (archive.status[entries] == SCORED) & (archive.estimate[entries] > -np.inf)
        ]
        if self.space.costs is None:
            entries = entries[archive.size[entries] == limit]
        else:
            cost = self.space.spent(archive.subsets[entries])
            entries = entries[(cost <= limit) & (cost > limits[limits < limit].max(initial=-1))]
        return entries[np.argsort(-archive.estimate[entries], kind="stable")]

    def _add(self, subsets: Subsets) -> Steps[None]:
        subsets = subsets[self.space.allows(subsets)]
        ids, _ = self.archive.add(np.full(len(subsets), self.search), subsets)
        yield from self.archive.complete(np.unique(ids))

    def _polish(self) -> Steps[None]:
        """A search dwells on one size. The best small subsets of others get a gene more or less."""
        archive, leading = self.archive, self._led[:NEIGHBOURS].tolist()
        best = archive.best_by_size(archive.entries(self.search))
        small = [set(archive.genes(e)) for e in best if archive.size[e] <= NEIGHBOURS]
        if near := [genes ^ {gene} for genes in small for gene in sorted({*leading, *genes})]:
            yield from self._add(subsets_of(near))

    def _try(self, limits: Float[np.ndarray, " rungs"]) -> Steps[None]:
        """Find what these sizes are worth, and the best subset of each."""
        if not len(limits := np.setdiff1d(limits, list(self._worth))):
            return
        space, path = self.space, self.hints.path
        self._worth |= yield from worth_of_sizes(limits, space, self.hints, self._first_fresh)
        led = subsets_of([self._head(self._led, limit) for limit in limits.tolist()])
        small, pairs, levels = sizes_of(led) <= SEARCHED, [], []
        yield from self._add(led[small])
        for limit, own, is_small in zip(limits.tolist(), led, small, strict=True):
            best = self._best_entries(np.array(sorted(self._worth)), limit)[:1]
            contested = len(best) and (is_small or best[0] == self._leader)
            pairs += (
                [space.heads(path[None], limit), self.archive.subsets[best]]
                if contested
                else [own[None]] * 2
            )
            # All columns have no luck, and were just scored.
            levels += [self._worth[limit].shrinkage * ((own >= 0).sum() == space.genes)] * 2
        subsets, fresh = joined(pairs), range(len(self.hints.fold_paths))
        scores = yield from scores_on(subsets, self._first_fresh, fresh, np.array(levels))
        means = means_of(scores).reshape(-1, 2)
        error = spread(scores) / math.sqrt(self.hints.pass_folds)
        winners = 2 * np.arange(len(limits)) + (means[:, 1] > means[:, 0] + HANDICAP * error)
        for limit, winner, size in zip(
            limits.tolist(), winners, sizes_of(subsets[winners]), strict=True
        ):
            self._found[limit] = tuple(subsets[winner, :size].tolist()), scores[winner]

    def _rule(self, tolerance: float | None) -> Ruling:
        limits, space = sorted(self._worth), self.space
        genes, found = zip(*(self._found[limit] for limit in limits), strict=True)
        free, kept = space.genes - len(space.forced), len(space.forced)
        evidence = Evidence(
            np.array([self._worth[limit].scores for limit in limits]),
            np.array(found),
            np.array([_log_choose(free, len(each) - kept) for each in genes]),
        )
        return rule(evidence, self.hints.chance, self.hints.pass_folds, tolerance)


def _log_choose(n: int, k: int) -> float:
    return max(math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1), 0.0)
