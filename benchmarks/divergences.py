"""Prints the SI-SDR of `beta_misi` on several divergences. FOLDERS are as for quality.py."""

from __future__ import annotations

from pathlib import Path

import click
import numpy as np
from protocol import KINDS, MixtureSet, magnitudes, mixture_sets
from tables import echo_table

import phasefast as pf

#: beta, power and direction
DIVERGENCES = {
    "Euclidean": (2, 1, "right"),
    "beta 1.5": (1.5, 1, "right"),
    "KL": (1, 1, "right"),
    "KL, left": (1, 1, "left"),
    "IS": (0, 1, "right"),
    "Euclidean, power": (2, 2, "right"),
    "KL, power": (1, 2, "right"),
    "KL, power, left": (1, 2, "left"),
}


def score(mixtures: MixtureSet, kind: str, beta: float, power: int, direction: str) -> float:
    rng, found = np.random.default_rng(0), []
    for stems in mixtures.stems:
        V, heard = magnitudes(kind, stems, mixtures.framing, rng), stems.any(-1)
        estimates = pf.beta_misi(
            stems.sum(0), V, beta=beta, power=power, direction=direction, **mixtures.framing
        )
        found.extend(pf.metrics.si_sdr(stems[heard], estimates[heard]))
    return float(np.mean(found))


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=click.Path(True, path_type=Path))
def main(folders: tuple[Path, ...]) -> None:
    sets = [found for folder in folders for found in mixture_sets(folder)]
    rows = {
        name: [[score(mixtures, kind, *divergence) for kind in KINDS] for mixtures in sets]
        for name, divergence in DIVERGENCES.items()
    }
    echo_table(f"SI-SDR in dB: {' / '.join(KINDS)}", [mixtures.name for mixtures in sets], rows)


if __name__ == "__main__":
    main()
