"""What the scripts that print quality share: their arguments, their scores and their tables."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import click
import numpy as np
from methods import Method, Samples
from protocol import MixtureSet, magnitudes, mixture_sets

import phasefast as pf


def takes_recordings(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the arguments `folders`, `later` and `seed`."""
    folder = click.Path(exists=True, file_okay=False, path_type=Path)
    for add in (
        click.option("--seed", default=0, help="For the errors in the magnitudes."),
        click.option("--later", default=0.0, help="Start the excerpts this many seconds later."),
        click.argument("folders", nargs=-1, required=True, type=folder),
    ):
        command = add(command)
    return command


def load_sets(folders: Iterable[Path], later: float) -> list[MixtureSet]:
    sets = [found for folder in folders for found in mixture_sets(folder, later)]
    if not sets:
        raise click.ClickException("found no folder with two or more audio files")
    return sets


def problems(mixtures: MixtureSet, kind: str, seed: int) -> Iterator[tuple[Samples, Samples]]:
    """The stems and the magnitudes of each mixture."""
    rng = np.random.default_rng(seed)
    for stems in mixtures.stems:
        yield stems, magnitudes(kind, stems, mixtures.framing, rng)


def scores(
    methods: dict[str, Method], mixtures: MixtureSet, kind: str, seed: int
) -> dict[str, float]:
    """Each method's mean SI-SDR over the sources and the mixtures. Silent stems have no score."""
    found: dict[str, list[float]] = {name: [] for name in methods}
    for stems, V in problems(mixtures, kind, seed):
        heard = stems.any(-1)
        for name, method in methods.items():
            estimates = method.separate(stems.sum(0), V, **mixtures.framing)
            found[name].extend(pf.metrics.si_sdr(stems[heard], estimates[heard]))
    return {name: float(np.mean(values)) for name, values in found.items()}


def slashed(values: Iterable[float]) -> str:
    return " / ".join(f"{value:.1f}" for value in values)


def print_table(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    """In Markdown."""
    click.echo(f"{title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        click.echo(f"| {' | '.join(row)} |")
    click.echo()
