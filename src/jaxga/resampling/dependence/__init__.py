"""Finding the rows that are not independent, whether or not a column says so."""
