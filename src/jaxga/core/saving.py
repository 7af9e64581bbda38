"""A predictor as one zip file of JSON and NumPy arrays. docs/using-the-model.md has the format."""

import json
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from jaxga.core import MODEL
from jaxga.core.predictor import Origin, Predictor
from jaxga.core.stored_estimators import Unsavable, dumped, loaded
from jaxga.core.zipped import CHECKSUM, checksum_of, from_npy, read_archive, to_npy, write_archive
from jaxga.errors import JaxgaError
from jaxga.models.ensemble import Calibration, Ensemble
from jaxga.models.fitted_svm import FittedSvm
from jaxga.models.fitted_trees import FittedTrees
from jaxga.models.linear import FittedLinear
from jaxga.models.network.fitted import FittedNetwork
from jaxga.resampling.encoding import Encoder
from jaxga.tables.cells import Notation
from jaxga.tables.schema import Column

FORMAT_VERSION = 2
_KINDS = {
    "encoder": Encoder,
    "ensemble": Ensemble,
    "calibration": Calibration,
    "network": FittedNetwork,
    "linear": FittedLinear,
    "trees": FittedTrees,
    "svm": FittedSvm,
}
"""The dataclasses that a file may hold. Their fields' names are part of the format."""
_ABOUT, _ESTIMATOR = "model.json", "estimator.skops"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError),
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
)

Files = dict[str, bytes]


def save(predictor: Predictor, path: Path) -> None:
    files, classes = Files(), predictor.classes
    about: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "versions": {name: version(name) for name in ("jaxga-select", "scikit-learn")},
        "names": predictor.names,
        "columns": [asdict(column) for column in predictor.columns],
        "classes": classes and np.array(classes, object).tolist(),
        "given": predictor.given,
        "gives_probabilities": predictor.gives_probabilities,
        "origin": asdict(predictor.origin),
        "encoder": _packed(predictor.encoder, "encoder", files),
        "model": None,
    }
    if hasattr(predictor.model, "estimator"):
        files[_ESTIMATOR] = dumped(predictor.model.estimator)
    else:
        about["model"] = _packed(predictor.model, "model", files)
    write_archive(path, {_ABOUT: json.dumps(about, indent=1, default=_plain).encode(), **files})


def load(folder: str | PathLike, trusted: Sequence[str] = ()) -> Predictor:
    """Read a saved model.

    Parameters
    ----------
    folder : str or path
        The folder that `jaxga evolve --out` wrote, or `save` of a selector with `refit=True` or of
        its assessment. The path of the `model.zip` in it also serves.
    trusted : sequence of str, default=()
        The names of types to load although they may run code. Only an estimator of your own can
        hold such types, and the error lists them. Pass them only if you trust the file.

    Returns
    -------
    Predictor
        The model. It has `predict` and `predict_proba`, and `features` names the columns that it
        needs.

    Raises
    ------
    JaxgaError
        If the model is missing or damaged, is from a newer jaxga, or holds a type that is not
        trusted.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> from jaxga import GeneticSelector, load
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> y = X[:, 1] + X[:, 2] > 0
    >>> selector = GeneticSelector("linear", max_features=2, refit=True).fit(X, y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     selector.save(folder)
    ...     model = load(folder)
    >>> model.features
    ['x1', 'x2']
    >>> model.predict([[0.0, -1.0, -1.0], [0.0, 1.0, 1.0]]).tolist()
    [False, True]
    """
    path = Path(folder).expanduser()
    path = path if path.is_file() else path / MODEL
    if not path.is_file():
        raise JaxgaError(f"There is no {MODEL} in {folder}. `jaxga evolve --out` writes one.")
    try:
        files = read_archive(path)
        about = json.loads(files[_ABOUT])
        if about["format_version"] > FORMAT_VERSION:
            raise JaxgaError(f"{path} was written by a newer jaxga. Upgrade to read it.")
        if about["format_version"] == 1:
            about |= _parts_of_format_1(about, files)
        elif files[CHECKSUM] != checksum_of(files):
            raise ValueError("its checksum does not match")
        return _predictor(about, files, trusted)
    except (JaxgaError, PermissionError):
        raise
    except _DAMAGE as error:
        raise JaxgaError(f"{path} is damaged, or is no model of jaxga's: {error}") from None


def _predictor(about: dict[str, Any], files: Files, trusted: Sequence[str]) -> Predictor:
    classes, origin = about["classes"] and tuple(about["classes"]), about["origin"]
    model = _unpacked(about["model"], files) or loaded(
        files[_ESTIMATOR], classes, trusted, about["versions"]["scikit-learn"]
    )
    predictor = Predictor(
        tuple(about["names"]),
        tuple(map(_column, about["columns"])),
        classes,
        _unpacked(about["encoder"], files),
        model,
        about["given"],
        about["gives_probabilities"],
        Origin(**origin | {"target_notation": _notation(origin.get("target_notation"))}),
    )
    if about["model"]:  # Arrays that do not fit together fail here, and not on the user's rows.
        empty_row = np.full((len(predictor.features), 1), np.nan)
        if predictor.outputs(predictor.encoded(empty_row), "labels").size != len(classes or [0]):
            raise ValueError("its outputs do not match its classes")
    return predictor


def _column(parts: dict[str, Any]) -> Column:
    tuples: dict[str, Any] = {
        key: tuple(value) for key, value in parts.items() if isinstance(value, list)
    }
    return replace(Column(**parts | tuples), notation=_notation(parts.get("notation")))


def _notation(parts: dict[str, str] | None) -> Notation | None:
    return Notation(**parts) if parts else None


def _packed(value: Any, name: str, files: Files) -> Any:
    """As JSON, in which each array is the name of its file."""
    if isinstance(value, np.ndarray):
        files[f"{name}.npy"] = to_npy(value)
        return f"{name}.npy"
    if isinstance(value, list | tuple):
        return [_packed(item, f"{name}/{at}", files) for at, item in enumerate(value)]
    if isinstance(value, int | float | np.generic | None):
        return value
    kind = next((kind for kind, own in _KINDS.items() if type(value) is own), None)
    if kind is None:
        raise Unsavable
    parts = {field.name: getattr(value, field.name) for field in fields(value)}
    return {"kind": kind} | {key: _packed(v, f"{name}/{key}", files) for key, v in parts.items()}


def _unpacked(value: Any, files: Files) -> Any:
    if isinstance(value, str):
        return from_npy(files[value])
    if isinstance(value, list):
        return tuple(_unpacked(item, files) for item in value)
    if isinstance(value, dict):
        parts = {key: _unpacked(item, files) for key, item in value.items() if key != "kind"}
        return _KINDS[value["kind"]](**parts)
    return value


def _parts_of_format_1(about: dict[str, Any], files: Files) -> dict[str, Any]:
    """It has no checksum, and an array's name is its only mention."""
    arrays = {field.name: f"{field.name}.npy" for field in fields(Encoder)}
    if others := files.keys() - {_ABOUT, _ESTIMATOR, "parameters.npy", *arrays.values()}:
        raise ValueError(f"it holds {sorted(others)}")
    encoder = {
        key: name if key != "factor" or name in files else None for key, name in arrays.items()
    }
    network = about.get("network")
    columns = zip(about["columns"], about["levels"], strict=True)
    return {
        "columns": [{"name": about["names"][at], "levels": levels} for at, levels in columns],
        "encoder": {"kind": "encoder", **encoder},
        "model": network and {"kind": "network", "parameters": "parameters.npy", **network},
    }


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.number | np.bool_) else str(value)
