"""Scoring separators on the mixtures of protocol.py."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import click
import numpy as np
from methods import Method, Samples
from protocol import KINDS, MixtureSet, magnitudes, mixture_sets
from recordings import FOLDER
from report import print_numbers

import phasefast as pf


def takes_recordings(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the arguments `folders`, `later` and `seed`."""
    for add in (
        click.option("--seed", default=0, help="For the errors in the magnitudes."),
        click.option("--later", default=0.0, help="Start the excerpts this many seconds later."),
        click.argument("folders", nargs=-1, required=True, type=FOLDER),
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


def print_scores(methods: dict[str, Method], sets: list[MixtureSet], seed: int) -> None:
    """A row for each method, a column for each set, and in a cell each kind of magnitude."""
    found = [[scores(methods, mixtures, kind, seed) for kind in KINDS] for mixtures in sets]
    rows = {name: [[by_name[name] for by_name in by_kind] for by_kind in found] for name in methods}
    print_numbers(f"SI-SDR in dB: {' / '.join(KINDS)}", [each.name for each in sets], rows)
