"""Every option, declared once. The selectors inherit these fields; the command line reads them.

An option left at None takes the preset's value, or else jaxga's default. This module imports
nothing heavy, so that `--help` and errors in the options are instant.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from os import PathLike
from typing import Any, TypeVar

from jaxga import limits

Options = TypeVar("Options")

COMPILED_MODELS = ("ann", "linear")
TREE_MODELS = ("forest", "boosting")
MODELS = (*COMPILED_MODELS, "svm", *TREE_MODELS)


@dataclass(frozen=True)
class Spec:
    flag: str | None
    """Its name on the command line; None for an option of the Python interface alone."""
    kind: Any
    help: str
    choices: tuple[str, ...] = ()
    low: float = -float("inf")
    high: float = float("inf")
    open_ends: bool = False


def option(flag: str | None, kind: Any, help: str, default: Any = None, **rules: Any) -> Any:
    return field(default=default, metadata={"spec": Spec(flag, kind, help, **rules)})


@dataclass(eq=False, repr=False, kw_only=True)
class NetworkOptions:
    """The network, its target, and where it trains."""

    hidden: Sequence[int] | None = option(
        "--hidden", tuple, "The hidden layers' widths, as in 18,16,8. Default: 16,16."
    )
    epochs: int | None = option(
        "--epochs", int, "Passes over the training rows. Default: 100 steps, more on tall tables.",
        low=1, high=limits.MAX_EPOCHS,
    )  # fmt: skip
    learning_rate: float | None = option(
        "--lr", float, "Adam's rate. Default: 0.08, annealed.", low=0, open_ends=True
    )
    weight_decay: float | None = option(
        "--weight-decay", float, "Default: chosen for each size, on the training rows.", low=0
    )
    scale: bool = option("--scale/--no-scale", bool, "Standardise the columns.", True)
    task: str | None = option(
        "--task", str, "Default: read from the target.", choices=("classification", "regression")
    )
    preset: str | None = option("--preset", str, "The paper's protocol.", choices=("paper",))
    random_state: Any = option(
        "--seed", int, "Default: 0, or 7 under the preset.", low=0, high=2**32 - 1
    )
    n_jobs: int | None = option(
        "--devices", int, "The most accelerators, or CPU cores, to use. Default: all.", high=4096
    )
    precision: str | None = option(
        "--precision", str, "Default: auto, which is float16 where the GPU kernel allows.",
        choices=("auto", "float16", "float32", "tensorfloat32"),
    )  # fmt: skip
    engine: str | None = option(
        "--engine", str, "Default: auto, the fused GPU kernel where it can run, and else xla.",
        choices=("auto", "xla", "fused"),
    )  # fmt: skip
    checkpoint: str | PathLike | None = option(None, str, "A file that keeps the scores.")


@dataclass(eq=False, repr=False)
class ModelOptions(NetworkOptions):
    """What scores a subset."""

    estimator: Any = option(
        "--model",
        str,
        "What scores a subset. Default: ann, a small network.",
        "ann",
        choices=MODELS,
    )
    _: KW_ONLY
    scoring: Any = option(
        "--metric", str,
        "accuracy, balanced_accuracy, roc_auc, f1, f1_macro, log_loss, r2 or mae. "
        "Default: balanced_accuracy, or r2 for regression.",
    )  # fmt: skip
    pos_label: Any = option(
        "--positive", str,
        "The class that recall, precision and F1 are of. Default: 1 or true, else the last.",
    )  # fmt: skip
    optimizer: Any = option(None, object, "For a flax module: an optax optimiser. Default: Adam.")
    loss: Any = option(
        None, object, "For a flax module: from outputs and targets to each row's loss."
    )
    cv: Any = option(
        "--inner-folds", int, "Folds that score a subset. Default: 3.", low=2, high=100
    )


@dataclass(eq=False, repr=False, kw_only=True)
class PairOptions:
    pair_coverage: float | None = option(
        "--pair-coverage", float,
        "The share of column pairs to try together. Default: 0.99, as far as a budget reaches.",
        low=0, high=1, open_ends=True,
    )  # fmt: skip


@dataclass(eq=False, repr=False, kw_only=True)
class SearchOptions(PairOptions, ModelOptions):
    """How subsets are searched."""

    population: int | None = option(
        "--pop", int, "Individuals in a generation. Default: 24 for the network, else 48.",
        low=2, high=limits.MAX_POPULATION,
    )  # fmt: skip
    generations: int | None = option(
        "--gens", int, "Run exactly this many generations. Default: until it stalls, at most 16.",
        low=1, high=limits.MAX_GENERATIONS,
    )  # fmt: skip
    selection: str | None = option(
        "--selection", str, "How parents are picked. Default: tournament.",
        choices=("tournament", "proportional", "hall-of-fame"),
    )  # fmt: skip
    mutation_rate: float | None = option(
        "--mutation-rate", float, "Each bit's chance to flip. Default: add and drop about one.",
        low=0, high=1,
    )  # fmt: skip
    search: str = option(
        "--search", str, "auto enumerates small tables, unless a GA option is given.", "auto",
        choices=("auto", "genetic", "exhaustive"),
    )  # fmt: skip
    min_features: int | None = option("--min-features", int, "The fewest to choose.", low=1)
    max_features: int | None = option("--max-features", int, "The most to choose.", low=1)
    tolerance: float | None = option(
        "--tolerance", float,
        "Take the fewest columns that score within this of the best size. Default: its noise.",
        low=0,
    )  # fmt: skip
    keep: Sequence[str | int] | None = option("--keep", list, "Columns that every subset holds.")
    together: Sequence[Sequence[str | int]] | None = option(
        "--together", list, "Columns that are chosen, and paid for, as one. Repeat it for others."
    )
    costs: Any = option("--costs", str, "A table with each feature's name and cost: column, cost.")
    budget: float | None = option("--budget", float, "The most that a subset may cost.", low=0)
    callback: Callable[[Any], object] | None = option(
        None, object, "Called with each generation's record. A true result ends the search."
    )

    @property
    def genetic_options(self) -> list[str]:
        names = ("population", "generations", "selection", "mutation_rate", "callback")
        return [name for name in names if getattr(self, name) is not None]


@dataclass(eq=False, repr=False, kw_only=True)
class SplitOptions:
    """Which rows judge the result."""

    outer_folds: Any = option(
        "--outer-folds", int, "0 skips the assessment. Default: 5, repeated on small tables.",
        low=0, high=limits.MAX_OUTER_FOLDS,
    )  # fmt: skip
    holdout: float | None = option(
        "--holdout", float, "Judge on this share of the rows instead of on folds.",
        low=0, high=1, open_ends=True,
    )  # fmt: skip


@dataclass(eq=False, repr=False, kw_only=True)
class AssessmentOptions(SplitOptions):
    permutations: int = option(
        "--permutations", int, "Repeat the search on this many shuffles, for a p-value.", 0,
        low=0, high=limits.MAX_PERMUTATIONS,
    )  # fmt: skip
    stability: int = option(
        "--stability", int, "Select on this many pairs of halves, to confirm columns.",
        0, low=0, high=limits.MAX_STABILITY_PAIRS,
    )  # fmt: skip
    judge: Any = option(
        "--judge", str, "The model that held-out scores come from. Default: the one that searches.",
        choices=MODELS,
    )  # fmt: skip
    baselines: Sequence[Sequence[str | int]] | None = option(
        "--baseline", list, "Columns to compare the subset with, on the same folds. Repeatable."
    )


@dataclass(eq=False, repr=False, kw_only=True)
class MagnitudeOptions:
    depth: str | None = option(
        "--depth", str, "The layers of the magnitude measure. Default: all; first in the preset.",
        choices=("first", "all"),
    )  # fmt: skip
    networks: int = option(
        "--networks", int, "Networks that the magnitude measure averages.", 20, low=1, high=10_000
    )


@dataclass(eq=False, repr=False, kw_only=True)
class RedundancyOptions:
    redundant: float | None = option(
        "--redundant", float, "Drop the weaker of two columns correlated above this.",
        low=0, high=1, open_ends=True,
    )  # fmt: skip


@dataclass(eq=False, repr=False, kw_only=True)
class RankOptions(PairOptions, MagnitudeOptions, RedundancyOptions):
    method: str = option(
        "--method", str, "What orders the columns.", "correlation",
        choices=("correlation", "magnitude", "scout", "elimination"),
    )  # fmt: skip
    ablate: int = option(
        "--ablate", int, "Drop the weakest 1 to K columns, and score each step.", 0, low=0
    )


def _as_in_model_options(name: str) -> Any:
    return field(default=None, metadata=ModelOptions.__dataclass_fields__[name].metadata)


@dataclass(eq=False, repr=False, kw_only=True)
class ReproduceOptions:
    """The little of the paper's protocol that a reproduction may vary."""

    epochs: int | None = option(
        "--epochs", int, "Default: the paper's 10,000.", low=1, high=limits.MAX_EPOCHS
    )
    random_state: Any = _as_in_model_options("random_state")
    n_jobs: int | None = _as_in_model_options("n_jobs")
    checkpoint: str | PathLike | None = _as_in_model_options("checkpoint")


def is_module(estimator: object) -> bool:
    """Whether it is a flax module, of linen or of NNX."""
    # Whoever has a module has imported its library.
    kinds = (getattr(sys.modules.get(name), "Module", ()) for name in ("flax.linen", "flax.nnx"))
    return isinstance(estimator, tuple(kinds))


def as_options(kind: type[Options], source: object, **more: Any) -> Options:
    """Options of this kind, with the values of whichever of them `source` has."""
    shared = {name: getattr(source, name) for name in specs_of(kind) if hasattr(source, name)}
    return kind(**shared | more)


def changed_options(options: Any) -> dict[str, Any]:
    """Those that are not at their defaults."""
    pairs = ((f, getattr(options, f.name)) for f in fields(options))
    return {
        f.name: value
        for f, value in pairs
        if type(value) is not type(f.default) or value != f.default
    }


def specs_of(options: Any) -> dict[str, Spec]:
    return {f.name: f.metadata["spec"] for f in fields(options) if "spec" in f.metadata}
