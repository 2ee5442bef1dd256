"""Prints the SI-SDR of each separator, for exact, noisy and mask-like magnitudes.

A FOLDER holds a folder of stems for each song, as MUSDB18-HQ and DSD100's Sources do, or speech
files named f* and m*.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray
from protocol import KINDS, MixtureSet, magnitudes, mixture_sets

import phasefast as pf

Separator = Callable[..., NDArray[np.float32]]


def mixture_phase(x: NDArray[np.float32], V: NDArray[np.float32], **framing: int) -> NDArray:
    phase = np.angle(pf.stft(x, **framing))
    return pf.istft(V * np.exp(1j * phase), length=x.shape[-1], **framing)


METHODS: dict[str, Separator] = {
    "mixture's phase": mixture_phase,
    "Wiener": partial(pf.misi, n_iter=0),
    "MISI, classic": partial(pf.misi, classic=True),
    "MISI": pf.misi,
    "online, lookahead 0, classic": partial(pf.online_misi, lookahead=0, n_iter=15, classic=True),
    "online, lookahead 0": partial(pf.online_misi, lookahead=0, n_iter=15),
    "online, lookahead 1, classic": partial(pf.online_misi, classic=True),
    "online, lookahead 1": pf.online_misi,
}


def scores(mixtures: MixtureSet, kind: str, seed: int) -> dict[str, float]:
    """Each method's mean over the sources and the mixtures. Silent stems have no score."""
    rng = np.random.default_rng(seed)
    found: dict[str, list[float]] = {name: [] for name in METHODS}
    for stems in mixtures.stems:
        V, heard = magnitudes(kind, stems, mixtures.framing, rng), stems.any(-1)
        for name, separate in METHODS.items():
            estimates = separate(stems.sum(0), V, **mixtures.framing)
            found[name].extend(pf.metrics.si_sdr(stems[heard], estimates[heard]))
    return {name: float(np.mean(values)) for name, values in found.items()}


@click.command(help=__doc__)
@click.argument(
    "folders", nargs=-1, required=True, type=click.Path(True, file_okay=False, path_type=Path)
)
@click.option("--later", default=0.0, help="Start the excerpts this many seconds later.")
@click.option("--seed", default=0, help="For the errors in the magnitudes.")
def main(folders: tuple[Path, ...], later: float, seed: int) -> None:
    sets = [found for folder in folders for found in mixture_sets(folder, later)]
    if not sets:
        raise click.ClickException("found no folder with two or more audio files")
    results = [[scores(mixtures, kind, seed) for kind in KINDS] for mixtures in sets]
    click.echo(f"SI-SDR in dB: {' / '.join(KINDS)}\n")
    click.echo(f"| Method | {' | '.join(mixtures.name for mixtures in sets)} |")
    click.echo("|---" * (len(sets) + 1) + "|")
    for name in METHODS:
        cells = (" / ".join(f"{by_kind[name]:.1f}" for by_kind in by_set) for by_set in results)
        click.echo(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
