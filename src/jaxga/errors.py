"""The one error that jaxga raises on purpose."""


class JaxgaError(ValueError):
    """Input that jaxga cannot use. The message is one line, and says what to change.

    It is a `ValueError`, so code that catches scikit-learn's errors catches it too.

    Examples
    --------
    >>> from jaxga import CorrelationSelector, JaxgaError
    >>> try:
    ...     CorrelationSelector().fit([[1.0], [2.0], [3.0]], [0, 1, 1])
    ... except JaxgaError as error:
    ...     print(error)
    X has 3 samples; at least 10 are needed.
    """


class UnusualRowsWarning(UserWarning):
    """New rows have gaps, new levels, or numbers far from those that the model was trained on.

    The rows still get predictions. The message counts the unusual cells of each column.

    Examples
    --------
    >>> import warnings
    >>> import numpy as np
    >>> from jaxga import GeneticSelector, UnusualRowsWarning
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> model = GeneticSelector("linear", refit=True).fit(X, X[:, 0] + X[:, 1])

    To refuse such rows, turn the warning into an error.

    >>> with warnings.catch_warnings(action="error", category=UnusualRowsWarning):
    ...     try:
    ...         model.predict([[0.0, 1000.0]])
    ...     except UnusualRowsWarning:
    ...         print("refused")
    refused
    """
