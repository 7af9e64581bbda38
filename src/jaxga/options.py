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
    """What the option means, in words that hold on the command line and in Python alike."""
    on_command_line: str = ""
    """What `--help` adds to that."""
    in_python: str = ""
    """What a docstring adds to that."""
    python_type: str = ""
    """What Python takes, where that is more than the `kind` or the `choices`."""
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
        "--hidden", tuple, "The widths of the network's hidden layers. Default: two layers of 16.",
        on_command_line="Write them as in 18,16,8.", python_type="sequence of int",
    )  # fmt: skip
    epochs: int | None = option(
        "--epochs", int,
        "The network's passes over the training rows. Default: 100 steps, more on tall tables.",
        low=1, high=limits.MAX_EPOCHS,
    )  # fmt: skip
    learning_rate: float | None = option(
        "--lr", float, "Adam's learning rate at the start of training. Default: 0.08.",
        low=0, open_ends=True,
    )  # fmt: skip
    weight_decay: float | None = option(
        "--weight-decay", float,
        "The penalty on large weights. Default: set from the training rows.", low=0,
    )  # fmt: skip
    scale: bool = option("--scale/--no-scale", bool, "Standardise the columns.", True)
    task: str | None = option(
        "--task", str, "Whether the target holds classes or values. Default: read from the target.",
        choices=("classification", "regression"),
    )  # fmt: skip
    preset: str | None = option(
        "--preset", str, "Take the defaults from the protocol of the paper that jaxga follows.",
        in_python="The paper is Feature Selection on Thermal-stress Dataset.", choices=("paper",),
    )  # fmt: skip
    random_state: Any = option(
        "--seed", int, "The seed of every random choice. Default: 0, or 7 under the preset.",
        in_python="So None gives the same result every time, unlike in scikit-learn.",
        python_type="int, RandomState or Generator", low=0, high=2**32 - 1,
    )  # fmt: skip
    n_jobs: int | None = option(
        "--devices", int, "The most accelerators, or CPU cores, to use. Default: all.", high=4096
    )
    precision: str | None = option(
        "--precision", str,
        "The number type of the network's products. Default: auto, which is float16 where the GPU "
        "kernel allows, and else float32.",
        choices=("auto", "float16", "float32", "tensorfloat32"),
    )  # fmt: skip
    engine: str | None = option(
        "--engine", str,
        "What trains the networks. Default: auto, the fused GPU kernel where it can run, and else "
        "xla.",
        choices=("auto", "xla", "fused"),
    )  # fmt: skip
    checkpoint: str | PathLike | None = option(
        None, str,
        "A file that stores scores as they are computed. The same call again resumes from it.",
        python_type="str or path",
    )  # fmt: skip


@dataclass(eq=False, repr=False)
class ModelOptions(NetworkOptions):
    """What scores a subset."""

    estimator: Any = option(
        "--model", str, "The model that scores a subset. Default: ann, a small network.", "ann",
        in_python='The other names are "linear" (logistic or ridge regression), "svm", "forest" '
        'and "boosting". Any scikit-learn estimator or pipeline also serves, and so does a linen '
        "or NNX module from (rows, inputs) to (rows, outputs).",
        python_type="str, estimator or flax module", choices=MODELS,
    )  # fmt: skip
    _: KW_ONLY
    scoring: Any = option(
        "--metric", str,
        "The score: accuracy, balanced_accuracy, roc_auc, f1, f1_macro, log_loss, r2, mae, or a "
        "scikit-learn scorer's name. Default: balanced_accuracy, or r2 for regression.",
        in_python="A callable is a scorer, called as scoring(estimator, X, y). Higher is always "
        "better, so a loss is negated.",
        python_type="str or callable",
    )  # fmt: skip
    pos_label: Any = option(
        "--positive", str,
        "The class that recall, precision and F1 are of. Default: 1 or true, else the last.",
        python_type="class label",
    )  # fmt: skip
    optimizer: Any = option(
        None, object,
        "What trains a flax module. Default: Adam, with the built-in network's learning rate and "
        "weight decay.",
        python_type="optax optimiser",
    )  # fmt: skip
    loss: Any = option(
        None, object,
        "What a flax module minimises: loss(outputs, targets) gives a loss for each row, as "
        "optax's do. It gets logits and class codes, or predictions and standardised values. "
        "Default: cross-entropy, or the squared error for regression.",
        python_type="callable",
    )  # fmt: skip
    cv: Any = option(
        "--inner-folds", int, "The folds that score a subset. Default: 3.",
        in_python="The splits are drawn once, and all subsets share them.",
        python_type="int, splitter or iterable of splits", low=2, high=100,
    )  # fmt: skip


@dataclass(eq=False, repr=False, kw_only=True)
class PairOptions:
    pair_coverage: float | None = option(
        "--pair-coverage", float,
        "The share of all pairs of columns to try, to find those that only matter together. "
        "Default: 0.99, or less on very wide tables.",
        low=0, high=1, open_ends=True,
    )  # fmt: skip


@dataclass(eq=False, repr=False, kw_only=True)
class SearchOptions(PairOptions, ModelOptions):
    """How subsets are searched."""

    population: int | None = option(
        "--pop", int, "The subsets in a generation. Default: 24 for the network, else 48.",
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
        "--mutation-rate", float,
        "Each column's chance to be switched in or out of a new subset. Default: add and drop "
        "about one.",
        low=0, high=1,
    )  # fmt: skip
    search: str = option(
        "--search", str,
        "Breed subsets, or try them all. auto tries all if there are at most 1,023, and no option "
        "of the genetic search is given.",
        "auto",
        in_python="Those are `population`, `generations`, `selection`, `mutation_rate` and "
        "`callback`.",
        choices=("auto", "genetic", "exhaustive"),
    )  # fmt: skip
    min_features: int | None = option("--min-features", int, "The fewest columns to choose.", low=1)
    max_features: int | None = option("--max-features", int, "The most columns to choose.", low=1)
    tolerance: float | None = option(
        "--tolerance", float,
        "Take the fewest columns that score within this of the best size. Default: the fewest that "
        "keep nearly all of its gain over no columns.",
        low=0,
    )  # fmt: skip
    keep: Sequence[str | int] | None = option(
        "--keep", list, "Columns that every subset holds.",
        in_python="Give their names, their positions, or a mask over all the columns.",
        python_type="sequence of str, int or bool",
    )  # fmt: skip
    together: Sequence[Sequence[str | int]] | None = option(
        "--together", list, "Columns that are chosen, counted and paid for as one.",
        on_command_line="Repeatable.",
        in_python='Each set is a list of names or positions, as in [["a", "b"], ["c", "d"]].',
        python_type="list of lists",
    )  # fmt: skip
    costs: Any = option(
        "--costs", str,
        "What each column costs, so that cheap subsets are preferred. A table of costs has the "
        "headings column and cost.",
        in_python="Give a mapping from columns to costs, a cost for each column in order, or such "
        "a table as a data frame or a file.",
        python_type="mapping, array-like, data frame or path",
    )  # fmt: skip
    budget: float | None = option(
        "--budget", float, "The most that a subset may cost.", in_python="It needs `costs`.", low=0
    )  # fmt: skip
    callback: Callable[[Any], object] | None = option(
        None, object,
        "Called after each generation with a named tuple, whose fields are the columns of "
        "`history_`. A true result ends the search.",
        python_type="callable",
    )  # fmt: skip

    @property
    def genetic_options(self) -> list[str]:
        """The names of those options of the genetic search that were given."""
        names = ("population", "generations", "selection", "mutation_rate", "callback")
        return [name for name in names if getattr(self, name) is not None]


@dataclass(eq=False, repr=False, kw_only=True)
class SplitOptions:
    """Which rows judge the result."""

    outer_folds: Any = option(
        "--outer-folds", int,
        "The folds that give the held-out scores. Default: 5, repeated on small tables, or one "
        "hold-out on large ones.",
        on_command_line="0 skips them.", python_type="int, splitter or iterable of splits",
        low=0, high=limits.MAX_OUTER_FOLDS,
    )  # fmt: skip
    holdout: float | None = option(
        "--holdout", float, "Hold out this share of the rows once, instead of using outer folds.",
        low=0, high=1, open_ends=True,
    )  # fmt: skip


@dataclass(eq=False, repr=False, kw_only=True)
class AssessmentOptions(SplitOptions):
    permutations: int = option(
        "--permutations", int,
        "Repeat the search on up to this many shuffles of the target, for a p-value.", 0,
        low=0, high=limits.MAX_PERMUTATIONS,
    )  # fmt: skip
    stability: int = option(
        "--stability", int,
        "Halve the rows this many times and select on each half, to confirm columns.", 0,
        low=0, high=limits.MAX_STABILITY_PAIRS,
    )  # fmt: skip
    judge: Any = option(
        "--judge", str, "The model that held-out scores come from. Default: the one that searches.",
        in_python="It takes what the selector's `estimator` does.",
        python_type="str, estimator or flax module", choices=MODELS,
    )  # fmt: skip
    baselines: Sequence[Sequence[str | int]] | None = option(
        "--baseline", list, "Columns to compare the subset with, on the same folds.",
        on_command_line="Repeatable.",
        in_python='Each baseline is a list of names or positions, as in [["age", "sex"], ["bmi"]]. '
        "If the selector has columns to `keep`, those are the first baseline.",
        python_type="list of lists",
    )  # fmt: skip


@dataclass(eq=False, repr=False, kw_only=True)
class MagnitudeOptions:
    depth: str | None = option(
        "--depth", str,
        "The layers whose weights the magnitude measure follows. Default: all, or first under the "
        "preset.",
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
