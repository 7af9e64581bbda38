"""The tests for dependence, in turn, and what follows from each for the splits."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from jaxga import arrays
from jaxga.errors import JaxgaError
from jaxga.resampling.dependence import copies, identifiers, neighbours
from jaxga.resampling.dependence.profile import Profile, Units, codes_of, merged, profile_of
from jaxga.resampling.splits import units_by_class, units_of
from jaxga.tables.dataset import Dataset
from jaxga.tables.guess import ID_NAME
from jaxga.tables.names import quote

_MOST_SUSPECTS = 48
"""Of a wide table's whole-number columns, these at its ends are tested, and any named as ids."""
_FEATURE_ALIKE, _OTHER_ALIKE = 0.35, 0.15
"""How alike a level's rows must be. A feature's loss costs more than that of a column set aside."""
_UNLESS = "--groups none (groups='none' in Python)"


def with_dependence(dataset: Dataset, keep: Collection[str] = (), *, rows: bool = True) -> Dataset:
    """The dataset with the groups or order that its rows show, and without columns that are ids.

    Columns named in `keep` stay features. Without `rows`, only ids are looked for.
    """
    if dataset.independent:
        return dataset
    finder = _Finder(dataset, keep)
    finder.counters()
    finder.exact_copies()
    if not finder.grouped_by_user:
        finder.group_column(ask=rows)
    if rows and not finder.grouped_by_user and dataset.order is None:
        finder.near_copies()
        finder.runs()
    return finder.result()


class _Finder:
    """It sees the usable rows alone, so a test table decides nothing."""

    def __init__(self, dataset: Dataset, keep: Collection[str]) -> None:
        self.dataset, self.keep, self.rows = dataset, keep, dataset.usable_rows
        everything = len(self.rows) == dataset.rows
        self.values = dataset.values if everything else dataset.values[:, self.rows]
        self.target, self.classes = dataset.target[self.rows], len(dataset.classes or ())
        self.aside = {name: column[self.rows] for name, column in dataset.set_aside.items()}
        self.units = self.given = units_of(dataset, self.rows)
        self.grouped_by_user = self.units.max() + 1 < 0.9 * len(self.rows)
        self.grouped_by_column = False
        self.order: np.ndarray | None = None
        self.ids: list[int] = []
        self.findings: list[str] = []
        self.rng = np.random.default_rng(0)
        whole = identifiers.whole_columns(self.values).tolist()
        edges = {*whole[: _MOST_SUSPECTS // 2], *whole[-_MOST_SUSPECTS // 2 :]}
        self.suspects = [at for at in whole if at in edges or ID_NAME.fullmatch(dataset.names[at])]
        self._profile: Profile | None = None

    @property
    def features(self) -> np.ndarray:
        return np.setdiff1d(np.arange(len(self.values)), self.ids)

    @property
    def profile(self) -> Profile:
        if self._profile is None:
            self._profile = profile_of(self.values, self.features)
        return self._profile

    def counters(self) -> None:
        """Sample numbers that the target follows, as where one class was measured first."""
        names, found = self.dataset.names, {}
        in_blocks = np.count_nonzero(np.diff(self.target)) < self.classes
        for at in self.suspects:
            column = self.values[at]
            rising = in_blocks and not (column % 1).any() and (np.diff(column) > 0).all()
            if self.dataset.levels[at] is None and (rising or identifiers.is_counter(column)):
                found[at] = column
        if len(found) > 2 or self.dataset.order is not None:
            return  # a table of ranks; or time itself, which forward splits judge fairly
        for at, column in found.items():
            self.aside[names[at]] = column
            if neighbours.follows_order(
                self.target[np.argsort(column)], self.classes
            ) and self._drop(at):
                self.findings.append(f"{quote(names[at])} numbers the rows, so it is no feature")

    def exact_copies(self) -> None:
        numbering = [at for at in self.suspects if self.dataset.names[at] in self.aside]
        columns = np.setdiff1d(self.features, numbering)
        found = copies.exact_copies(self.values, columns) if len(columns) else None
        self.copies = np.arange(len(self.rows)) if found is None else found
        if found is not None and self._join(found):
            repeats = len(found) - found.max() - 1
            self.findings.append(
                f"{repeats:,} rows are copies of others, and stay with them in every split"
            )

    def group_column(self, *, ask: bool) -> None:
        """The column, if any, whose levels are subjects or the like."""
        dataset, candidates = self.dataset, dict[str, int | None].fromkeys(self.aside)
        candidates |= {dataset.names[at]: at for at in self.suspects if at not in self.ids}
        best, doubtful = (0.0, ""), []
        distinct = np.unique(self.copies, return_index=True)[1]
        for name, at in candidates.items():
            column = self.aside[name] if at is None else self.values[at]
            points = self.profile.points[:, self.profile.columns != at]
            named, text = bool(ID_NAME.fullmatch(name)), at is not None and bool(dataset.levels[at])
            unused, ordered = named or at is None, not (named or text)
            found = identifiers.likeness(column, points, self.copies, ordered, self.rng)
            fixes = identifiers.fixes_target(
                column[distinct], self.target[distinct], self.classes, ordered
            )
            if found.clear and found.share > (_OTHER_ALIKE if unused or fixes else _FEATURE_ALIKE):
                best = max(best, (found.share + unused, name))
            elif fixes and unused:
                best = max(best, (1e-9, name))
            elif fixes and name not in self.keep:
                doubtful.append(name)
        if name := best[1]:
            self._group_by(name, candidates[name])
        elif doubtful and ask and dataset.order is None:
            name = quote(doubtful[0])
            raise JaxgaError(
                f"Column {name} has many repeating values that nearly fix the target, as subjects "
                f"do. If it names subjects, give it as --groups. Otherwise pass {_UNLESS}."
            )

    def _group_by(self, name: str, at: int | None) -> None:
        column = self.aside[name] if at is None else self.values[at]
        units, blank = codes_of(column), np.flatnonzero(np.isnan(column))
        known = np.flatnonzero(~np.isnan(column))
        points = self.profile.points[:, self.profile.columns != at]
        for row in blank.tolist():  # A row with no id joins the nearby row that is most like it.
            near = known[max(known.searchsorted(row) - 500, 0) :][:1000]
            units[row] = units[near[((points[near] - points[row]) ** 2).sum(axis=1).argmin()]]
        if self.dataset.order is not None or not self._join(codes_of(units)):
            return
        self.grouped_by_column, sizes = True, np.unique(column[known], return_counts=True)[1]
        # A measurement of the subject, such as age, has values that several subjects share.
        numbered = sizes.max() < 2 * np.median(sizes) or (np.diff(column[known]) >= 0).all()
        if (
            at is not None
            and (numbered or self.dataset.levels[at] or ID_NAME.fullmatch(name))
            and self._drop(at)
        ):
            self._stay_whole(f"{{}} groups of rows share a value of {quote(name)}, now no feature")
        else:
            self._stay_whole(f"{{}} groups of rows share a value of {quote(name)}")

    def near_copies(self) -> None:
        if self.grouped_by_column:
            return
        found = copies.near_copies(self.profile, self.copies, self.rng)
        if found is None:
            return
        found = neighbours.with_close_neighbours(self.profile.points, found)
        if self.classes:
            counts = units_by_class(self.target, merged(self.units, found))
            # A rare class that forms a cluster or two is just unlike the others.
            alone = (counts < 3)[self.target] & (np.median(counts) >= 3)
            found = codes_of(np.where(alone, found.max() + 1 + np.arange(len(found)), found))
        if self._join(found):
            self._stay_whole("the rows form {} tight clusters, as replicates do")

    def _stay_whole(self, finding: str) -> None:
        finding = finding.replace("{}", f"{self.units.max() + 1:,}", 1)
        self.findings.append(f"{finding}, and these stay whole in every split")

    def runs(self) -> None:
        """Along the file, then along each id or date. A unit counts once, by its first row."""
        firsts = arrays.firsts(self.units)
        measured = {n: c for n, c in self.aside.items() if not identifiers.is_counter(np.unique(c))}
        orders = {"the table's order": firsts} | {
            quote(name): firsts[np.argsort(column[firsts], kind="stable")]
            for name, column in self.aside.items()
            if len(np.unique(column)) > len(firsts) / 2 and not (np.diff(column[firsts]) >= 0).all()
        }
        numbering = [at for at in self.suspects if self.dataset.names[at] in self.aside]
        features = np.setdiff1d(self.features, numbering)
        for where, rows in orders.items():
            plain = len(features) == len(self.values) and np.array_equal(
                rows, np.arange(len(self.rows))
            )
            columns = self.values if plain else self.values[np.ix_(features, rows)]
            others = np.array([self.target, *measured.values()], float)[:, rows]
            keys, own = neighbours.sort_keys(others, columns)
            points = self.profile.points[rows][
                :, np.isin(self.profile.columns, np.delete(features, own))
            ]
            if runs := neighbours.runs_in(points, self.target[rows], self.classes, keys):
                self._follow(runs, rows, where)
                return

    def _follow(self, runs: neighbours.Runs, rows: np.ndarray, where: str) -> None:
        place = np.empty(self.units.max() + 1, int)
        place[self.units[rows]] = np.arange(len(rows))
        if runs.blocks is not None:
            if self._join(runs.blocks[place[self.units]], fewest=0):
                self._stay_whole(f"the rows form {{}} blocks of like neighbours in {where}")
        elif runs.sorted_target and self.classes:
            raise JaxgaError(
                f"The columns drift along {where}, and so the classes, which follow one another in "
                f"it, cannot be told from time. Give the runs as --groups, or pass {_UNLESS}."
            )
        else:
            self.order = place[self.units]
            self.findings.append(f"the columns drift along {where}, so splits only look forward")

    def _drop(self, at: int) -> bool:
        if self.dataset.names[at] in self.keep or len(self.features) == 1:
            return False
        self.ids.append(at)
        self._profile = None
        return True

    def _join(self, found: Units, fewest: int = 3) -> bool:
        """Not where the usual class would be one or two units: those are the classes themselves."""
        units = merged(self.units, found)
        counts = units_by_class(self.target, units) if self.classes else [(units.max() + 1) / 2]
        if units.max() == self.units.max() or np.median(counts) < fewest:
            return False
        self.units = units
        return True

    def result(self) -> Dataset:
        dataset = self.dataset
        if not self.findings:
            return dataset
        changes: dict = {}
        if self.units is not self.given:
            others = np.arange(dataset.rows) if dataset.groups is None else dataset.groups
            groups = self.units.max() + 1 + others
            groups[self.rows] = self.units
            changes = {
                "groups": codes_of(groups),
                "given_groups": dataset.groups,
                "found_groups": True,
            }
        if self.order is not None:
            changes["order"] = len(self.rows) + np.arange(dataset.rows)
            changes["order"][self.rows] = self.order
        line = "; ".join(self.findings)
        line = f"Rows are not independent: {line}. To overrule that, pass {_UNLESS}."
        return replace(dataset.only(self.features), findings=(*dataset.findings, line), **changes)
