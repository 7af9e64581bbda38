"""The settings and figures printed in "Feature Selection on Thermal-stress Dataset"."""

from collections.abc import Sequence
from typing import NamedTuple

ROWS = 620
REPEATS = 20
FOLDS = 5
DEEP, SHALLOW = (18, 16, 8), (10, 6)
HOLDOUT, CROSS_VALIDATION = "70/30", "5-fold"

TABLE_3 = {
    (DEEP, HOLDOUT): (0.9284, 0.5350),
    (DEEP, CROSS_VALIDATION): (0.9171, 0.5210),
    (SHALLOW, HOLDOUT): (0.673, 0.512),
    (SHALLOW, CROSS_VALIDATION): (0.632, 0.497),
}
"""Training and test accuracy, by hidden layers and validation."""

TABLE_4 = {"svm": (1.0, 0.49), "ann": (0.9533, 0.4647)}
"""Training and test accuracy with all columns."""

TABLE_5 = {
    "Thermal_4": -0.0015, "Thermal_5": 0.0025, "RGB_4": 0.0039, "Thermal_1": -0.0040,
    "RGB_1": 0.0054, "RGB_2": 0.0055, "RGB_3": -0.0093, "Thermal_3": 0.010, "Thermal_2": 0.015,
    "RGB_5": 0.023,
}  # fmt: skip
"""Correlation with the label, weakest first."""

TABLE_6 = {
    "RGB_3": 1.693, "Thermal_3": 1.745, "RGB_4": 1.761, "Thermal_1": 1.773, "RGB_1": 1.793,
    "Thermal_5": 1.811, "RGB_2": 1.838, "Thermal_4": 1.843, "Thermal_2": 1.850, "RGB_5": 1.887,
}  # fmt: skip
"""The magnitude measure, weakest first."""

DROPPED = {"correlation": 4, "magnitude": 5}
"""How many of the weakest columns figures 4 and 5 remove."""


class Setting(NamedTuple):
    """One column of Table 7 or 8: how the GA ran, and what the paper found with it."""

    model: str
    selection: str
    population: int
    generations: int
    dna: str
    search_score: float
    """The paper calls it test accuracy. It is the fitness that the GA maximised."""
    baseline: float

    @property
    def label(self) -> str:
        return f"{self.selection} {self.population} x {self.generations}"


TABLES_7_AND_8 = (
    Setting("ann", "proportional", 80, 78, "0101001101", 0.56, 0.47),
    Setting("ann", "proportional", 60, 100, "0110111011", 0.51, 0.47),
    Setting("ann", "hall-of-fame", 60, 100, "0001111110", 0.55, 0.47),
    Setting("ann", "tournament", 60, 100, "1101011110", 0.54, 0.47),
    Setting("ann", "tournament", 80, 78, "1111110011", 0.53, 0.47),
    Setting("svm", "proportional", 60, 100, "0111010010", 0.52, 0.49),
    Setting("svm", "hall-of-fame", 60, 100, "0111111011", 0.53, 0.49),
    Setting("svm", "tournament", 60, 100, "0101100011", 0.50, 0.49),
)

_LAST_DIGIT = 0.001


def is_papers_table(rows: int, correlations: Sequence[float]) -> bool:
    """Whether a table has the paper's shape and, to their last digit, Table 5's correlations.

    Names prove nothing: the synthetic table has the same. Signs depend on how labels are coded.
    """
    ours, theirs = sorted(map(abs, correlations)), sorted(map(abs, TABLE_5.values()))
    return (rows, len(ours)) == (ROWS, len(theirs)) and all(
        abs(a - b) <= _LAST_DIGIT for a, b in zip(ours, theirs, strict=True)
    )
