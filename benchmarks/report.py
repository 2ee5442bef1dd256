"""Tables in Markdown."""

from collections.abc import Iterable, Mapping

import click
import numpy as np
from numpy.typing import ArrayLike


def slashed(values: Iterable[float], digits: int = 1) -> str:
    return " / ".join(f"{value:.{digits}f}" for value in values)


def signed(change: float) -> str:
    return f"{round(float(change), 1) + 0:+.1f}"  # never "-0.0"


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], f"{'|---' * len(header)}|", *lines[1:]])


def print_table(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    click.echo(f"{title}\n\n{table(header, rows)}\n")


def print_numbers(
    title: str, columns: Iterable[str], rows: Mapping[str, Iterable[ArrayLike]], digits: int = 1
) -> None:
    """A table with a name for each row. A cell is a number, or several."""
    texts = ([name, *(slashed(np.ravel(c), digits) for c in cells)] for name, cells in rows.items())
    print_table(title, ["", *columns], texts)
