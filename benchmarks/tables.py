"""Results as the manual shows them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import click
import numpy as np
from numpy.typing import ArrayLike


def echo_table(
    title: str, columns: Iterable[str], rows: Mapping[str, Iterable[ArrayLike]], digits: int = 1
) -> None:
    """Prints Markdown. A cell is a number, or several."""
    header = ["", *columns]
    click.echo(f"{title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for name, cells in rows.items():
        texts = (" / ".join(f"{value:.{digits}f}" for value in np.ravel(cell)) for cell in cells)
        click.echo(f"| {name} | {' | '.join(texts)} |")
    click.echo()
