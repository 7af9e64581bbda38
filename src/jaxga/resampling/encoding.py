"""Columns to model inputs. Everything here is learnt from the rows given to `fit_encoder` alone."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int
from numpy.typing import DTypeLike

from jaxga import limits
from jaxga.arrays import cells_at
from jaxga.resampling.calendar import WAVES, YEAR, wave, waves_of
from jaxga.resampling.shapes import MAX_LEVELS, Shapes, find_shapes
from jaxga.subsets import Subsets, spans
from jaxga.tables.dataset import Dataset

NUMERIC, GAP, BENT = -1, -2, -3
"""In place of a level: the input is the column's number, says whether its cell is empty, or is
the number with its long tail drawn in."""
TIME, WAVE = -4, -5
"""Likewise for a date: its years since some start, or the first of `WAVES`. The others follow
downwards, so that each input of a column has a number of its own."""
_FEWEST_GAPS = 5

_BLOCK_CELLS = 1 << 17
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True, eq=False)
class Encoder:
    """One entry for each input. A feature's inputs are adjacent, from `starts[feature]` on."""

    column: Int[np.ndarray, " inputs"]
    level: Int[np.ndarray, " inputs"]
    """The level that the input indicates, or else its kind, such as `NUMERIC`."""
    form: Float[np.ndarray, "2 inputs"]
    """The cell that a level stands for; a bend's or a time's zero and unit; a wave's period and
    phase."""
    mean: Float[np.ndarray, " inputs"]
    """What an empty cell becomes."""
    factor: Float[np.ndarray, " inputs"] | None
    """Inputs are centred and multiplied by this, unless it is None."""
    fences: Float[np.ndarray, "2 inputs"]
    """Cells are first brought within these, so that one typing error cannot wreck a model."""
    starts: Int[np.ndarray, " features+1"]

    @property
    def features(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def feature(self) -> Int[np.ndarray, " inputs"]:
        """The feature of each input."""
        return np.arange(self.features).repeat(np.diff(self.starts))

    @cached_property
    def identities(self) -> Int[np.ndarray, " inputs"]:
        """A number for each input that follows from its column and level alone."""
        return (self.column + (self.level + 1) * limits.MAX_COLUMNS) % 2**31

    @property
    def date_columns(self) -> list[int]:
        return self.column[self.level == TIME].tolist()

    @property
    def scales(self) -> bool:
        return self.factor is not None

    @cached_property
    def only_centred(self) -> Bool[np.ndarray, " inputs"]:
        """The indicators of columns with several levels."""
        return (self.level >= 0) & (self.factor == 1)

    @cached_property
    def variances(self) -> Float[np.ndarray, " inputs"]:
        """Of scaled inputs. Indicators that are only centred have less than 1."""
        assert self.factor is not None
        shares = np.where(self.only_centred, self.mean, 0)
        return np.where(self.only_centred, shares * (1 - shares), self.factor > 0)

    def unfenced(self) -> "Encoder":
        return replace(self, fences=_no_fences(len(self.column)))

    def inputs_of(self, subsets: Subsets) -> Subsets:
        if len(self.column) == self.features:
            return subsets
        return spans(self.starts[subsets], np.where(subsets < 0, 0, np.diff(self.starts)[subsets]))

    def transform(
        self,
        values: Float[np.ndarray, "columns all_rows"],
        rows: Int[np.ndarray, " rows"],
        dtype: DTypeLike = np.float32,
    ) -> Float[np.ndarray, "inputs+1 rows"]:
        """The inputs, and a last one of zeros to pad with. Narrowing comes after centring."""
        encoded = np.zeros((len(self.column) + 1, len(rows)), dtype)
        for part in _blocks(len(self.column), len(rows)):
            block = _cells(values, self.column[part], self.level[part], self.form[:, part], rows)
            mean = self.mean[part, None]
            pull_in(block, self.fences[:, part])
            np.copyto(block, mean, where=np.isnan(block))
            if self.factor is not None:
                with np.errstate(over="ignore", invalid="ignore"):
                    block -= mean
                    block *= self.factor[part, None]
            np.clip(block, -_LARGEST, _LARGEST, out=encoded[part])
        return encoded


def fit_encoder(
    dataset: Dataset,
    rows: Int[np.ndarray, " rows"],
    *,
    scale: bool = True,
    whiten: bool = False,
    gaps: bool = False,
    reshape: bool = False,
    every_level: bool = False,
) -> Encoder:
    """Learn levels, means and spreads from `rows`.

    Numeric and two-level columns get unit variance. The indicators of other text columns are only
    centred, which keeps rare levels small; `whiten` divides each by the root of its share instead,
    which makes them an orthonormal basis for measuring correlation, and sets no fences.
    With `gaps`, a column's empty cells get an input too, since their being empty may say something.
    With `reshape`, long tails are drawn in, and numbers that are codes get an input for each.
    With `every_level`, a level that `rows` lack keeps its place, as an input that is always zero.
    """
    shapes = find_shapes(dataset, rows) if reshape and scale else Shapes({}, {})
    column, level, form = _inputs(dataset, rows, gaps, shapes, every_level)
    weights = dataset.row_weights[rows] / dataset.row_weights[rows].sum()
    mean, spread = np.zeros((2, len(column)))
    fences = _no_fences(len(column))
    for part in _blocks(len(column), len(rows)):
        block = _cells(dataset.values, column[part], level[part], form[:, part], rows)
        if scale and not whiten:
            fences[:, part] = _fences(block)
            pull_in(block, fences[:, part])
        mean[part], spread[part] = _moments(block, weights)
    indicator = (np.bincount(column, level >= 0)[column] > 1) & (level >= 0)
    spread[indicator] = np.sqrt(mean[indicator]) if whiten else mean[indicator] > 0
    factor = np.divide(1.0, spread, out=np.zeros_like(spread), where=spread > 0)
    starts = np.searchsorted(
        dataset.feature_of_column[column], np.arange(dataset.feature_count + 1)
    )
    return Encoder(column, level, form, mean, factor if scale else None, fences, starts)


def _inputs(
    dataset: Dataset, rows: np.ndarray, gaps: bool, shapes: Shapes, every_level: bool
) -> tuple[np.ndarray, ...]:
    """Each input's column, level and form, in the order of the features."""
    inputs: list[tuple[int, int, float, float]] = []
    holed = np.isnan(dataset.values.min(axis=1)) if gaps else np.zeros(len(dataset.names), bool)
    for column in np.argsort(dataset.feature_of_column, kind="stable").tolist():
        if holed[column] and np.isnan(dataset.values[column, rows]).sum() >= _FEWEST_GAPS:
            inputs.append((column, GAP, 0, 0))
        if dataset.names[column] in dataset.dates:
            times = dataset.values[column] if every_level else dataset.values[column, rows]
            start = np.fmin.reduce(dataset.values[column, rows])
            inputs.append((column, TIME, np.nan_to_num(start), YEAR))
            inputs += [(column, WAVE - at, *WAVES[at]) for at in waves_of(times)]
            continue
        if (levels := dataset.levels[column]) is None:
            if bend := shapes.tails.get(column):
                inputs.append((column, BENT, *bend))
            # A quantity may well follow the column all the way out into its tail.
            if not bend or dataset.classes is None:
                inputs.append((column, NUMERIC, 0, 0))
            inputs += [(column, *code, 0) for code in enumerate(shapes.codes.get(column, ()))]
            continue
        codes = dataset.values[column, rows]
        seen, counts = np.unique(codes[~np.isnan(codes)].astype(int), return_counts=True)
        if every_level:
            seen, counts = np.arange(len(levels)), np.bincount(seen, counts, len(levels))
        kept = np.sort(seen[np.argsort(-counts, kind="stable")[:MAX_LEVELS]]).tolist() or [0]
        inputs += [(column, level, level, 0) for level in (kept if len(kept) > 2 else kept[-1:])]
    table = np.array(inputs, float).T
    return *table[:2].astype(int), table[2:]


def _blocks(inputs: int, rows: int) -> list[slice]:
    """Runs of inputs that fit the cache, so that no float64 copy of the table is ever made."""
    step = max(1, _BLOCK_CELLS // max(rows, 1))
    return [slice(start, min(start + step, inputs)) for start in range(0, inputs, step)]


def _cells(
    values: np.ndarray, column: np.ndarray, level: np.ndarray, form: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    block = cells_at(values, column, rows)
    if (text := level >= 0).any():
        block[text] = np.where(np.isnan(block[text]), np.nan, block[text] == form[0, text, None])
    if (bent := level == BENT).any():
        with np.errstate(over="ignore"):
            block[bent] = np.arcsinh((block[bent] - form[0, bent, None]) / form[1, bent, None])
    if (time := level == TIME).any():
        block[time] = (block[time] - form[0, time, None]) / form[1, time, None]
    if (waves := level <= WAVE).any():
        block[waves] = wave(block[waves], form[0, waves, None], form[1, waves, None])
    block[level == GAP] = np.isnan(block[level == GAP])
    return block


def _no_fences(inputs: int) -> np.ndarray:
    return np.tile([[-np.inf], [np.inf]], inputs)


def _fences(block: np.ndarray) -> np.ndarray:
    """One range beyond each end of the cells, less their outermost few: about 7 sigma."""
    rising, inputs = np.sort(block, axis=1), np.arange(len(block))
    filled = np.count_nonzero(~np.isnan(rising), axis=1)
    outer = np.minimum(1 + filled // 1000, filled // 4)
    low, high = rising[inputs, outer], rising[inputs, filled - 1 - outer]
    with np.errstate(over="ignore"):
        return np.where(high > low, [2 * low - high, 2 * high - low], [[-np.inf], [np.inf]])


def pull_in(block: np.ndarray, fences: np.ndarray) -> None:
    """`clip`, which is nearly twice as slow where the bounds are arrays."""
    np.maximum(block, fences[0, :, None], out=block)
    np.minimum(block, fences[1, :, None], out=block)


def _moments(block: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each input's filled cells, and its spread once the empty ones hold that mean."""
    empty = np.isnan(block)
    # Measuring from one of its own cells gives a constant column a spread of exactly zero.
    origin = np.nan_to_num(block[np.arange(len(block)), empty.argmin(axis=1)])
    with np.errstate(over="ignore", invalid="ignore"):
        block -= origin[:, None]
        np.copyto(block, 0.0, where=empty)
        filled = np.ones(len(block))
        holed = empty.any(axis=1)
        filled[holed] = np.einsum("ir,r->i", ~empty[holed], weights)
        shift = np.einsum("ir,r->i", block, weights) / np.where(filled > 0, filled, 1.0)
        block -= shift[:, None]
        np.copyto(block, 0.0, where=empty)
        block *= block
        return origin + shift, np.sqrt(np.einsum("ir,r->i", block, weights))
