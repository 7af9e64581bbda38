"""The largest jobs that jaxga accepts. Anything past them is refused before memory is taken."""

from jaxga.errors import JaxgaError

MAX_ROWS = 10_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 500_000_000
MAX_FILE_BYTES = 8_000_000_000
MAX_CLASSES = 200
MAX_POPULATION = 100_000
MAX_FEATURES_IN_POPULATION = 200_000_000
MAX_ENUMERATION = 2**20
MAX_HIDDEN_UNITS = 8192
MAX_LAYERS = 16
MAX_EPOCHS = 1_000_000
MAX_GENERATIONS = 1_000_000
MAX_PERMUTATIONS = 100_000
MAX_STABILITY_PAIRS = 1000
MAX_OUTER_FOLDS = 1000
MIN_ROWS = 10


def check_table_size(rows: int, columns: int) -> None:
    """Refuse a table that is past a limit."""
    for count, limit, unit in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise JaxgaError(f"The table has {count:,} {unit}; the limit is {limit:,}.")
