"""What the commands return: plain values that pickle, and that the report turns into files."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from jaxga.assessment.columns import ColumnEvidence
from jaxga.assessment.held_out import HeldOut
from jaxga.assessment.permutation import PermutationTest
from jaxga.assessment.predictions import Predictions
from jaxga.assessment.stability import Stability
from jaxga.core.effects import Effects
from jaxga.core.predictor import Predictor
from jaxga.core.setup import Run
from jaxga.core.training import Training
from jaxga.options import specs_of
from jaxga.scoring.candidates import Blend, Candidate
from jaxga.scoring.metrics import Metric
from jaxga.search.archive import Generation
from jaxga.search.choice import Reason
from jaxga.tables.dataset import Dataset
from jaxga.tables.names import level

_LIBRARIES = ("jaxga-select", "jax", "jaxlib", "flax", "optax", "numpy", "scikit-learn")


@dataclass(frozen=True)
class Provenance:
    """What it takes to repeat a run."""

    settings: dict[str, Any]
    """The options as given, and under "network" and "search_settings" what they came to."""
    seed: int
    device: str
    engine: str | None
    """What trained the models: "fused", "xla", "numpy" or "scikit-learn", with commas between
    several. The elimination does not count."""
    precision: str | None
    """Of the operands of their products, likewise. Both are None if no model was needed."""
    versions: dict[str, str]
    jobs_trained: int
    jobs_reused: int
    seconds: dict[str, float]
    """By phase."""
    command: str | None = None
    """The shell command, or the Python call, that repeats the run."""


def provenance(run: Run, seconds: dict[str, float], *parts: Any, **resolved: Any) -> Provenance:
    """`parts` are the run's options; `resolved`, any settings that followed from them."""
    given = {name: _plain(getattr(part, name)) for part in parts for name in specs_of(part)}
    resolved["network"] = run.networks.settings
    hosts, methods = run.evaluator.hosts.count, run.evaluator.methods
    return Provenance(
        settings=given | {name: _plain(asdict(value)) for name, value in resolved.items()},
        seed=run.seed,
        device=run.engine.devices.describe() + f", in each of {hosts} processes" * (hosts > 1),
        engine=", ".join(sorted({method.engine for method in methods})) or None,
        precision=", ".join(sorted({method.precision for method in methods})) or None,
        versions={name: version(name) for name in _LIBRARIES},
        jobs_trained=run.evaluator.trained,
        jobs_reused=run.evaluator.reused,
        seconds=dict(seconds),
    )


def positive_of(metric: Metric, dataset: Dataset) -> str | None:
    return (
        str(dataset.classes[metric.positive]) if dataset.classes and metric.of_one_class else None
    )


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)


class ScoredSubset(NamedTuple):
    columns: list[str]
    search_score: float
    """NaN for a subset that was dropped or failed."""
    status: str
    """One of "scored" on every fold, "dropped" after the first, or "failed"."""


class Size(NamedTuple):
    size: int
    score: float
    """On inner folds, from columns that were chosen without the rows that scored them."""
    columns: list[str]
    cost: float | None


@dataclass(frozen=True)
class Sizing:
    """Why the search on all the rows took the size that it did."""

    reason: Reason
    margin: float
    """How far below the best size's score a smaller size was allowed to be."""
    sizes: list[Size]


@dataclass(frozen=True)
class FinalModel:
    """The model of the selected columns, which is the one that is saved."""

    weights: dict[str, float]
    """The share of each kind in the ensemble: the run's "model", "linear" and "additive"."""
    cutoffs: dict[str, float] | None
    """The decision rule: the class is predicted whose probability is the greatest multiple of its
    cutoff. None where there are no calibrated probabilities."""

    @classmethod
    def of(cls, blend: Blend, candidates: Sequence[Candidate], classes: Any) -> "FinalModel":
        weights = dict.fromkeys((candidate.kind for candidate in candidates), 0.0)
        for member, weight in zip(blend.members, blend.weights, strict=True):
            weights[candidates[member].kind] += weight
        if blend.calibration is None:
            return cls(weights, None)
        cutoffs = zip(map(level, classes), blend.calibration.cutoffs.tolist(), strict=True)
        return cls(weights, dict(cutoffs))


@dataclass(frozen=True)
class Evolution:
    """The search on every row, and the assessment of the procedure that it followed."""

    features: list[str]
    rows: int
    selected: list[str]
    metric: str
    search_score: float
    """What the search maximised. It is optimistic: quote `held_out` instead."""
    search: str
    """Either "genetic" or "exhaustive"."""
    generations: int
    subsets_evaluated: int
    subsets_failed: int
    folds_skipped: int
    search_rows: int
    """Fewer than `rows` where the search sampled a tall table."""
    pair_coverage: float | None
    """The share of column pairs that shared at least two scouts, or None without scouting."""
    held_out: HeldOut | None
    permutation: PermutationTest | None
    best_by_size: list[ScoredSubset]
    rankings: dict[str, list[float]]
    """Each feature's "correlation" and "scout" score, where the search used them."""
    history: list[Generation]
    subsets: list[ScoredSubset]
    """In the order tried."""
    interrupted: bool
    provenance: Provenance
    positive: str | None = None
    """The class that the metric is of, where it is of one."""
    findings: list[str] = field(default_factory=list)
    """What a look at the rows found, such as copies or drift, and what was done about it."""
    sizing: Sizing | None = None
    cost: float | None = None
    """Of the selected columns, where there are costs."""
    elimination: str | None = None
    """The kind whose path was followed: "linear", "additive" or "networks"."""
    ranking: list[int] = field(default_factory=list)
    """Each feature's place in that path. 1 is the most useful."""
    model: FinalModel | None = None
    """None if the selected columns were neither assessed nor refitted."""
    columns: list[ColumnEvidence] = field(default_factory=list)
    stability: Stability | None = None
    predictions: Predictions | None = field(default=None, compare=False)
    predictor: Predictor | None = field(default=None, compare=False)
    effects: Effects | None = field(default=None, compare=False)
    """What each selected column does to the predictions of a model fitted on every row."""
    class_counts: dict[str, int] | None = None
    inner_folds: int = 0
    """How many give a subset its search score."""
    validation_folds: int = 0
    """How many compare the sizes."""
    search_training: Training | None = None
    held_out_training: Training | None = None
    """Of the model that the outer folds test."""

    @property
    def p_value(self) -> float | None:
        return self.permutation.p_value if self.permutation else None


@dataclass(frozen=True)
class RankedFeature:
    feature: str
    score: float
    spread: float | None = None
    """The standard deviation over the networks, for the magnitude measure."""
    redundant_with: str | None = None
    """The stronger column for which `redundant` dropped it."""


@dataclass(frozen=True)
class AblationStep:
    dropped: list[str]
    """The weakest columns of the ranking on all rows. Each fold drops those of its own ranking."""
    score: float


@dataclass(frozen=True)
class Ablation:
    metric: str
    held_out: bool
    """False under the paper's preset, whose ranking sees the rows that score it."""
    splits: str
    steps: list[AblationStep]
    """From no column dropped, upwards."""
    positive: str | None = None


@dataclass(frozen=True)
class Ranking:
    method: str
    rows: int
    ranking: list[RankedFeature]
    """Strongest first."""
    pair_coverage: float | None
    ablation: Ablation | None
    provenance: Provenance
    findings: list[str] = field(default_factory=list)

    @property
    def kept(self) -> list[str]:
        return [entry.feature for entry in self.ranking if entry.redundant_with is None]
