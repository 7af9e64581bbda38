"""The one error that jaxga raises on purpose."""


class JaxgaError(ValueError):
    """Input that jaxga cannot use. The message is one line, and says what to change."""


class UnusualRowsWarning(UserWarning):
    """New rows have gaps, new levels, or numbers far from those that the model was trained on."""
