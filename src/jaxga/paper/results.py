"""What `reproduce` returns. Every field named `paper` holds what the paper printed."""

from dataclasses import dataclass
from statistics import fmean

from jaxga.assessment.held_out import HeldOut
from jaxga.core.results import AblationStep, Provenance, RankedFeature
from jaxga.paper.published import Setting


@dataclass(frozen=True)
class Accuracy:
    training: float
    test: float


@dataclass(frozen=True)
class Fit:
    """A model on all columns: a row of Table 3 or 4."""

    model: str
    validation: str
    ours: Accuracy
    paper: Accuracy


@dataclass(frozen=True)
class RankingExperiment:
    """Table 5 with figure 4, or Table 6 with figure 5."""

    ranking: list[RankedFeature]
    """Weakest first, as in the paper."""
    paper: dict[str, float]
    ablations: dict[str, list[AblationStep]]
    """By model. These are search scores: the ranking saw the rows that score them."""


@dataclass(frozen=True)
class GeneticRun:
    """One setting of Table 7 or 8."""

    paper: Setting
    selected: list[str]
    search_score: float
    baseline: float
    """All columns, on the same split."""
    subsets_evaluated: int
    best_scores: list[float]
    """The best search score so far, after each generation."""


@dataclass(frozen=True)
class Control:
    """The same setting, put to the two tests that the paper lacks."""

    paper: Setting
    search_score: float
    """On the true labels, with the controls' shorter training."""
    shuffled_search_scores: list[float]
    shuffled_baselines: list[float]
    held_out: HeldOut

    @property
    def fold_search_score(self) -> float:
        """The mean search score of the winners that `held_out` judges."""
        return fmean(fold.search_score for fold in self.held_out.folds)

    @property
    def shuffled_gain(self) -> float:
        """What selection alone adds to the score of all columns."""
        return fmean(self.shuffled_search_scores) - fmean(self.shuffled_baselines)


@dataclass(frozen=True)
class Controls:
    epochs: int
    learning_rate: float
    shuffled: str
    """How labels were shuffled: "among rows", "among groups" or "within groups"."""
    runs: list[Control]


@dataclass(frozen=True)
class Projection:
    """Figure 3."""

    classes: list[str]
    labels: list[int]
    pca: list[list[float]]
    tsne: list[list[float]]
    explained: float
    """The share of the variance in the two principal components."""


@dataclass(frozen=True)
class Timing:
    method: str
    seconds: float
    jobs_trained: int
    jobs_reused: int
    """Scores that an earlier experiment, or an earlier run, had already paid for."""


@dataclass(frozen=True)
class Reproduction:
    features: list[str]
    rows: int
    rows_used: int
    """Fewer than `rows` where a tall table was sampled."""
    papers_table: bool
    epochs: int
    projection: Projection
    topologies: list[Fit]
    baselines: list[Fit]
    correlation: RankingExperiment
    magnitude: RankingExperiment
    genetic: list[GeneticRun]
    controls: Controls
    timings: list[Timing]
    provenance: Provenance
