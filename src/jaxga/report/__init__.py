"""A result as text, JSON, CSV files, plots and one HTML page."""
