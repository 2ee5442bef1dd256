"""Prints the SI-SDR of `beta_misi` on several divergences. FOLDERS are as for quality.py."""

from functools import partial
from pathlib import Path

import click
from methods import Method
from scoring import load_sets, print_scores, takes_recordings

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
METHODS = {
    name: Method(partial(pf.beta_misi, beta=beta, power=power, direction=direction), None)
    for name, (beta, power, direction) in DIVERGENCES.items()
}


@click.command(help=__doc__)
@takes_recordings
def main(folders: tuple[Path, ...], later: float, seed: int) -> None:
    print_scores(METHODS, load_sets(folders, later), seed)


if __name__ == "__main__":
    main()
