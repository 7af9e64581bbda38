"""Results to standard output; messages and progress to standard error."""

import typer


def printable(line: str) -> str:
    """Control characters in a column's name are shown, and never obeyed."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)


def say(*lines: str, err: bool = True) -> None:
    typer.echo("\n".join(map(printable, lines)), err=err)
