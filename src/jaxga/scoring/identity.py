"""Fingerprints of the user's own estimators and scorers."""

import marshal
import uuid

import cloudpickle

from jaxga.resampling.folds import fingerprint


def object_identity(value: object) -> str:
    """A digest of an object's state, and of its code if it is a function. Nothing is unpickled."""
    try:
        state = cloudpickle.dumps(value)
    except Exception:
        return uuid.uuid4().hex  # What cannot be described is never taken for the same again.
    function = getattr(value, "_score_func", value)
    return fingerprint(state, marshal.dumps(getattr(function, "__code__", None), 2))
