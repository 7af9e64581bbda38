"""The typer commands and the terminal. No logic lives here."""
