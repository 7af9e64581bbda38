"""A predictor as one zip file of JSON, NumPy arrays and skops. Loading it runs no pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from jaxga.core import MODEL
from jaxga.core.predictor import Origin, Predictor, rowless
from jaxga.errors import JaxgaError
from jaxga.models.network.fitted import FittedNetwork
from jaxga.resampling.encoding import Encoder
from jaxga.scoring.evaluator import Fitted

FORMAT_VERSION = 1
_TREES = (
    "sklearn.tree._tree.Tree",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
)
"""skops leaves these to the caller: they run no code, but a forged one can crash the process."""
_ENCODER = ("column", "level", "form", "mean", "factor", "fences", "starts")


class Unsavable(JaxgaError):
    pass


def save(predictor: Predictor, path: Path) -> None:
    like, model = predictor.like, predictor.model
    arrays = {name: getattr(predictor.encoder, name) for name in _ENCODER}
    about: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "versions": {name: version(name) for name in ("jaxga-select", "scikit-learn")},
        "names": like.names,
        "columns": predictor.columns.tolist(),
        "levels": [like.levels[column] for column in predictor.columns],
        "classes": like.classes and np.array(like.classes, object).tolist(),
        "given": predictor.given,
        "gives_probabilities": predictor.gives_probabilities,
        "origin": asdict(predictor.origin),
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        if isinstance(model, FittedNetwork):
            arrays["parameters"] = model.parameters
            about["network"] = {
                "sizes": model.sizes,
                "centre": model.centre,
                "spread": model.spread,
            }
        else:
            archive.writestr("estimator.skops", _dumped(model))
        archive.writestr("model.json", json.dumps(about, indent=1, default=_plain))
        for name, array in arrays.items():
            if array is not None:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                    np.save(file, array, allow_pickle=False)


def load(folder: str | PathLike, trusted: Sequence[str] = ()) -> Predictor:
    """The model that `jaxga evolve --out`, or `GeneticSelector.save`, wrote to this folder.

    An estimator of your own may hold types that skops does not know to be safe. The error lists
    them, and `trusted` takes their names.
    """
    path = Path(folder).expanduser()
    path = path if path.is_file() else path / MODEL
    if not path.is_file():
        raise JaxgaError(f"There is no {MODEL} in {folder}. `jaxga evolve --out` writes one.")
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive, trusted)
    except JaxgaError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError) as error:
        raise JaxgaError(f"{path} is damaged, or is no model of jaxga's: {error}") from None


def _read(archive: zipfile.ZipFile, trusted: Sequence[str]) -> Predictor:
    about = json.loads(archive.read("model.json"))
    if about["format_version"] > FORMAT_VERSION:
        raise JaxgaError(f"{archive.filename} was written by a newer jaxga. Upgrade to read it.")
    arrays = {
        name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
        for name in archive.namelist()
        if name.endswith(".npy")
    }
    classes = about["classes"] and tuple(about["classes"])
    if network := about.get("network"):
        sizes = tuple(network.pop("sizes"))
        model: Fitted = FittedNetwork(arrays.pop("parameters"), sizes, **network)
    else:
        model = _loaded(archive.read("estimator.skops"), classes, trusted)
    levels = {
        c: own and tuple(own) for c, own in zip(about["columns"], about["levels"], strict=True)
    }
    return Predictor(
        rowless(about["names"], [*map(levels.get, range(len(about["names"])))], classes),
        np.array(about["columns"]),
        Encoder(factor=arrays.pop("factor", None), **arrays),
        model,
        about["given"],
        about["gives_probabilities"],
        Origin(**about["origin"]),
    )


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.number | np.bool_) else str(value)


def _dumped(model: Any) -> bytes:
    from skops import io as skops

    if hasattr(model, "estimator"):
        content = skops.dumps(model.estimator)
        if not any("<" in name for name in skops.get_untrusted_types(data=content)):
            return content
    raise Unsavable(
        "It cannot hold code, such as a flax module. Save the selector with cloudpickle."
    )


def _loaded(content: bytes, classes: Any, trusted: Sequence[str]) -> Fitted:
    from skops import io as skops

    from jaxga.models.estimators import FittedEstimator

    if unknown := sorted({*skops.get_untrusted_types(data=content)} - {*_TREES, *trusted}):
        raise JaxgaError(
            f"The model holds types that may run code: {unknown}. If you trust its source, pass "
            "that list to jaxga.load as `trusted`."
        )
    try:
        return FittedEstimator(skops.loads(content, trusted=[*_TREES, *trusted]), classes)
    except (AttributeError, ImportError) as error:
        raise JaxgaError(f"The model needs code that is not installed here: {error}") from None
