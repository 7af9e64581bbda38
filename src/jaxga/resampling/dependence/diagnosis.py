"""Which rows belong together: propose groupings, and keep those that change the score.

One unit's repeats (copies, an id's rows, near copies) stay whole in the headline's splits, and so
do neighbours in an order if the apparent signal rests on them alone. Any other grouping that
matters gives a second score. docs/dependent-rows.md has the reasons.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from jaxga import arrays
from jaxga.resampling.dependence import columns, copies, dates, stretches
from jaxga.resampling.dependence.columns import MANY_LEVELS, Suspect
from jaxga.resampling.dependence.points import ALL_PAIRS, Points, points_of, sampled_columns
from jaxga.resampling.dependence.quick import FOLDS, Answers, QuickModel, Trial, answers_of
from jaxga.resampling.dependence.units import Units, can_split, codes_of, has_giant, merged
from jaxga.resampling.splits import units_by_class
from jaxga.tables.dataset import CLUSTERS, Dataset
from jaxga.tables.guess import names_a_row

MATTERS = 0.03
"""A grouping matters if the score falls by this share of the target's variance under it."""
CLEAR = 3.0
"""Standard errors by which it must fall to change the headline. A second score needs one less."""
ALIKE, SOMEWHAT_ALIKE = 0.5, 0.2
"""The likeness that makes a column an id: alone, and where its levels also fix the target."""
MOSTLY = 0.4
"""A grouping that explains this share of the score, or of the target, is taken for the units."""
FEWEST_ROWS = 30
"""With fewer, only copies and columns that are named like an id are looked for."""


class Fall(NamedTuple):
    """Of the quick model's score."""

    size: float
    errors: float
    """The size, in standard errors."""
    share: float
    """The size, as a share of the score."""

    @classmethod
    def between(cls, before: Trial, after: Trial) -> "Fall":
        size, rise = before.score - after.score, after.errors - before.errors
        error = np.linalg.norm(np.bincount(before.units, rise - size)) / len(rise)
        return cls(size, size / max(float(error), 1e-12), size / max(before.score, 1e-12))

    def matters(self, errors: float = CLEAR) -> bool:
        return self.size > MATTERS and self.errors > errors


class Grouping(NamedTuple):
    by: str
    units: Units
    fall: Fall
    of_stretches: bool = False


@dataclass
class Diagnosis:
    units: Units
    """What the headline's splits keep whole."""
    copies: int = 0
    """How many rows repeat an earlier one exactly."""
    counters: list[int] = field(default_factory=list)
    dates: list[int] = field(default_factory=list)
    """The date features that only put the rows in order."""
    ids: list[Suspect] = field(default_factory=list)
    """The columns whose levels are among the units."""
    no_features: list[int] = field(default_factory=list)
    """The counters, those dates, and the ids that measure nothing."""
    doubtful: list[str] = field(default_factory=list)
    """Columns that may be ids, or very good features."""
    near_copies: int = 0
    """How many clusters of them the rows form, if those are among the units."""
    neighbours_in: str | None = None
    """The order on whose neighbours the apparent signal rests."""
    forward: stretches.Order | None = None
    """That order, if splits can look forward in it. Otherwise its stretches are the units."""
    confounded_in: str | None = None
    """An order along which the columns drift and the classes follow one another."""
    lost: float = 0.0
    """What the quick model's score loses under the headline's splits."""
    others: list[Grouping] = field(default_factory=list)
    """The groupings that matter, but do not give the headline."""


def diagnose(table: Dataset, keep: Collection[str], *, splits: bool) -> Diagnosis:
    """`table` has the usable rows alone. If they get no `splits`, only columns are looked for."""
    given = np.arange(table.rows) if table.groups is None else codes_of(table.groups)
    found = Diagnosis(given)
    counters = columns.counters_in(table)
    examined = table.order is None and table.rows >= FEWEST_ROWS
    counting = sorted([*counters, *dates.counting_dates(table)])
    if examined and 0 < len(counting) < len(table.names) and _follows(answers_of(table)):
        found.counters = [at for at in counting if table.names[at] not in keep]
        found.no_features += found.counters
    _leave_out_dates(table, found, dates.ordering_dates(table), keep)
    features = np.setdiff1d(np.arange(len(table.names)), counters)
    if len(undated := np.setdiff1d(features, table.date_columns)):
        features = undated  # Repeats that were measured on different days are still repeats.
    same = copies.exact_copies(table.values, features) if len(features) else None
    units = given if same is None else merged(given, same)
    if units.max() < given.max() and can_split(table, units):
        found.units, found.copies = units, int(given.max() - units.max())
    grouped_by_user = given.max() + 1 < 0.9 * table.rows and not table.guessed_groups
    tiny = table.order is None and 2 * FOLDS <= table.rows < FEWEST_ROWS
    searched = examined or (tiny and any(map(names_a_row, table.names)))
    if grouped_by_user or not searched or not len(features):
        return found
    with arrays.single_threaded():
        search = _Search(table, found, features, np.arange(table.rows) if same is None else same)
        search.levels(keep)
        if splits and examined:
            search.near_copies()
            search.orders(keep)
    return found


def _follows(answers: Answers) -> bool:
    """Whether each of these rows is clearly like the one before it."""
    return stretches.autocorrelation(answers) * len(answers) ** 0.5 > CLEAR


def _leave_out_dates(
    table: Dataset, found: Diagnosis, some: list[int], keep: Collection[str]
) -> None:
    """All but those that the user keeps, and never the last feature."""
    for at in some:
        last = len(found.no_features) + 1 == len(table.names)
        if not (last or at in found.no_features or table.names[at] in keep):
            found.dates.append(at)
            found.no_features.append(at)


class _Search:
    """Each proposal is tried on top of the units that have been found before it."""

    def __init__(self, table: Dataset, found: Diagnosis, features: np.ndarray, same: Units) -> None:
        self.table, self.found, self.same = table, found, same
        self.rng = np.random.default_rng(0)
        self.columns = sampled_columns(table.values, features)
        self.points = points_of(table.values, self.columns)
        self.model = QuickModel(table, self.points, self.rng)
        self.trial = self.model.trial(found.units)

    def levels(self, keep: Collection[str]) -> None:
        table, found = self.table, self.found
        distinct, varies = np.unique(self.same, return_index=True)[1], self.points.any(axis=0)
        ids, others = [], []
        for suspect in columns.suspects_in(table, self.model.answers, distinct):
            if table.rows < FEWEST_ROWS and not suspect.named:
                continue
            rest = (self.columns != suspect.at) & varies
            alike = columns.likeness(suspect, self.points, rest, distinct, self.rng)
            repeats = alike > ALIKE and self._are_repeats(suspect, rest)
            if repeats or _is_id(suspect, alike):
                sure = repeats or (suspect.named and alike > SOMEWHAT_ALIKE)
                ids.append((suspect, columns.units_by(suspect, self.points[:, rest]), sure))
            elif _may_be_places(suspect, alike):
                others.append(suspect)
        for suspect, levels, sure in ids:
            if not self._group_by_id(suspect, levels, keep, sure=sure):
                others.append(suspect)
        for suspect in others:
            levels = codes_of(suspect.cells)
            if suspect.at is None or not can_split(table, units := merged(found.units, levels)):
                continue
            before = self.model.with_levels(self.trial, levels)
            fall = Fall.between(before, self.model.trial(units))
            if fall.matters() and suspect.fixes_target and suspect.name not in keep:
                found.doubtful.append(suspect.name)
            elif fall.matters(CLEAR - 1):
                found.others.append(Grouping(suspect.name, units, fall))

    def _are_repeats(self, suspect: Suspect, rest: np.ndarray) -> bool:
        """Whether a level's rows share something in nearly all columns, unlike a category's."""
        if not (suspect.numbered and FOLDS <= suspect.levels <= self.table.rows / 2):
            return False
        levels = codes_of(suspect.cells)
        return columns.least_likeness(self.points[:, rest], levels, self.rng) > SOMEWHAT_ALIKE

    def _group_by_id(
        self, suspect: Suspect, levels: Units, keep: Collection[str], *, sure: bool
    ) -> bool:
        """Returns whether the id is dealt with. A `sure` one need not change the score.

        Its rows would still count as independent evidence, and make every interval too narrow.
        """
        table, found = self.table, self.found
        units = merged(found.units, levels)
        if table.guessed_groups and not found.ids and not can_split(table, units):
            units = merged(self.same, levels)  # An id that matters overrules a guess by name.
        if not can_split(table, units):
            leaks = suspect.fixes_target and suspect.levels >= FOLDS and suspect.name not in keep
            if leaks and has_giant(levels):
                found.doubtful.append(suspect.name)
            return False
        if units.max() != found.units.max():
            before = self.model.with_levels(self.trial, levels)
            after = self.model.trial(units)
            if not (sure or Fall.between(before, after).matters()):
                return True
            found.lost += Fall.between(before, after).size
            found.units, self.trial = units, after
        elif not found.ids or levels.max() != units.max():
            return True  # It lies within the units, where it can leak nothing.
        found.ids.append(suspect)
        last = len(found.no_features) + 1 == len(table.names)
        if suspect.at is not None and suspect.numbered and suspect.name not in keep and not last:
            found.no_features.append(suspect.at)
        return True

    def near_copies(self) -> None:
        table, found = self.table, self.found
        points = self.points.compress(~np.isin(self.columns, found.no_features), axis=1)
        most = Fall.between(self.trial, self.model.without_nearest(self.trial))
        # In a tall table clusters are dear to find, so they must be able to matter much.
        if table.rows <= ALL_PAIRS or (most.size > MATTERS and most.share > MOSTLY / 4):
            self._try_clusters(copies.near_copies(points, self.same, self.rng), points)
        if found.near_copies or found.ids or not points.size:
            return
        runs = copies.runs_of_copies(points)
        if runs is not None and columns.least_likeness(points, runs, self.rng) > ALIKE:
            self._try_clusters(runs, points)

    def _try_clusters(self, clusters: Units | None, points: Points) -> None:
        table, found = self.table, self.found
        if clusters is None:
            return
        if table.classes is not None:
            # A rare class that forms a cluster or two is just unlike the others.
            alone = (units_by_class(table.target, clusters) < 3)[table.target]
            clusters = codes_of(np.where(alone, clusters.max() + 1 + self.same, clusters))
        if not self._can_assess(units := merged(found.units, clusters)):
            return
        fall = Fall.between(self.trial, after := self.model.trial(units))
        if not fall.matters():
            return
        if fall.share > MOSTLY or columns.least_likeness(points, clusters, self.rng) > ALIKE:
            found.lost += fall.size
            found.units, found.near_copies, self.trial = units, int(clusters.max()) + 1, after
        else:
            found.others.append(Grouping(CLUSTERS, units, fall))

    def orders(self, keep: Collection[str]) -> None:
        table, found = self.table, self.found
        for name, order in stretches.orders_of(table):
            units = stretches.stretches_of(table, self.points, order, found.units)
            if not self._can_assess(units):
                continue
            by_class = stretches.sorted_by_class(table, order)
            firsts = order[np.sort(np.unique(found.units[order], return_index=True)[1])]
            if by_class and self._wanders(firsts):
                found.confounded_in = name
            fall = Fall.between(self.trial, after := self.model.trial(units))
            misleads = fall.matters(CLEAR - 1 if fall.share > MOSTLY else CLEAR)
            if not by_class and stretches.autocorrelation(self.model.answers[firsts]) > ALIKE:
                # A drifting target lines up with any drifting column, even across stretches.
                misleads = self.trial.score > MATTERS
            # Classes in blocks cannot wander, so chance mimics a lasting signal less often there.
            needed = CLEAR - 1 if by_class else CLEAR
            along = [at for at in dates.dates_along(table, order) if at not in found.no_features]
            # A model can follow any drift of the target by way of a date.
            doubted = not self._calendar_explains(along, order, firsts) if along else misleads
            fleeting = doubted and stretches.lasting_signal(self.model, self.points, order) < needed
            if fleeting:
                _leave_out_dates(table, found, along, keep)
            if fleeting and misleads:
                found.neighbours_in, found.lost = name, self.trial.score
                if by_class or table.groups is not None or found.ids:
                    found.units = units
                else:
                    found.forward = order
                return
            if along and doubted and not fleeting:  # The date tells a model each row's stretch.
                fall = Fall.between(self.model.with_levels(self.trial, units), after)
            if fall.matters(CLEAR - 1):
                found.others.append(Grouping(name, units, fall, of_stretches=True))

    def _calendar_explains(
        self, along: list[int], order: stretches.Order, firsts: stretches.Order
    ) -> bool:
        """Whether these dates' trend and cycles are why neighbours are alike, or are a signal."""
        calendar, waves = dates.calendar_points(self.table, along)
        answers = self.model.answers[firsts]
        return (
            not _follows(dates.left_by(calendar[firsts], answers))
            or dates.recurring_share(waves[firsts], answers) > MOSTLY
            or stretches.lasting_signal(self.model, calendar, order) >= CLEAR
        )

    def _wanders(self, firsts: stretches.Order) -> bool:
        """Whether each of these rows is all but the one before it, within its class too."""
        points, target = self.points[firsts], self.table.target[firsts]
        for label in np.unique(target):
            points[target == label] -= points[target == label].mean(axis=0)
        return bool(
            np.median([stretches.autocorrelation(each) for each in points.T]) > stretches.WANDERS
        )

    def _can_assess(self, units: Units) -> bool:
        """An assessment needs three units of each class, if the table has so many at all."""
        table = self.table
        if table.classes is None or not can_split(table, units):
            return can_split(table, units)
        had = units_by_class(table.target, self.found.units)
        return bool((units_by_class(table.target, units) >= np.minimum(had, 3)).all())


def _is_id(suspect: Suspect, alike: float) -> bool:
    """An id is named like one, or its rows are alike in most other columns."""
    if suspect.named or (suspect.fixes_target and alike > SOMEWHAT_ALIKE):
        return True
    set_aside = suspect.at is None and (suspect.fixes_target or alike > SOMEWHAT_ALIKE)
    own = alike > ALIKE and (suspect.numbered or suspect.erratic > MOSTLY)
    return suspect.levels >= MANY_LEVELS and (own or set_aside)


def _may_be_places(suspect: Suspect, alike: float) -> bool:
    """Whether its many levels each have an effect of their own, and not as a measurement's do."""
    codes = not suspect.ordered or suspect.fixes_target or alike > SOMEWHAT_ALIKE
    enough = suspect.levels >= (FOLDS if alike > ALIKE else MANY_LEVELS)
    return codes and enough and suspect.erratic > MATTERS
