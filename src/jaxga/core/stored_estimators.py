"""A scikit-learn estimator as bytes, through skops, which runs no pickle."""

from collections.abc import Sequence
from typing import Any

from jaxga.errors import JaxgaError
from jaxga.models.ensemble import Fitted

_TREES = (
    "sklearn.tree._tree.Tree",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
)
"""skops leaves these to the caller: they run no code, but a forged one can crash the process."""


class Unsavable(JaxgaError):
    def __init__(self) -> None:
        super().__init__(
            "It cannot hold code, such as a flax module. Save the selector with cloudpickle."
        )


def dumped(estimator: Any) -> bytes:
    from skops import io as skops

    content = skops.dumps(estimator)
    if any("<" in name for name in skops.get_untrusted_types(data=content)):
        raise Unsavable
    return content


def loaded(content: bytes, classes: Any, trusted: Sequence[str], written_by: str) -> Fitted:
    """`written_by` is a version of scikit-learn."""
    import sklearn
    from skops import io as skops

    from jaxga.models.estimators import FittedEstimator

    other_version = ""
    if written_by != sklearn.__version__:
        other_version = (
            f"The model was saved with scikit-learn {written_by}, and this is "
            f"{sklearn.__version__}. Install scikit-learn=={written_by} to use it."
        )
    unknown = sorted({*skops.get_untrusted_types(data=content)} - {*_TREES, *trusted})
    if other_version and any(name.startswith(("sklearn.", "_loss.")) for name in unknown):
        raise JaxgaError(other_version)
    if unknown:
        raise JaxgaError(
            f"The model holds types that may run code: {unknown}. If you trust its source, pass "
            "each to `jaxga predict` with --trust, or that list to jaxga.load as `trusted`."
        )
    try:
        return FittedEstimator(skops.loads(content, trusted=[*_TREES, *trusted]), classes)
    except (AttributeError, ImportError, LookupError, TypeError, ValueError) as error:
        cause = other_version or "The model needs code that is not installed here."
        raise JaxgaError(f"{cause} Loading it raised: {error}") from None
