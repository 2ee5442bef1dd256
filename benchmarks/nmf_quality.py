"""Prints how well dictionaries learned on one half of each song separate the other half."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
import soundfile
from numpy.typing import NDArray
from recordings import FOLDER, excerpts, stem_folders
from report import print_numbers

import phasefast as pf

METHODS: dict[str, dict[str, Any]] = {
    "NMF, then Wiener": {"method": "nmf", "then": "wiener"},
    "NMF, then anisotropic Wiener": {"method": "nmf", "then": "anisotropic_wiener"},
    "NMF, then consistent anisotropic Wiener": {"method": "nmf", "then": "consistent_wiener"},
    "Complex NMF": {"method": "complex"},
    "Complex ISNMF": {"method": "complex-is"},
}


def songs(folders: tuple[Path, ...], seconds: float) -> Iterator[tuple[NDArray[np.float32], int]]:
    """The mono stems and the sample rate of each folder that holds two or more stems."""
    for paths in (paths for root in folders for paths in stem_folders(root)):
        yield excerpts(paths, 0, min(seconds, *(soundfile.info(p).duration for p in paths)))


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=FOLDER)
@click.option("--beta", type=click.IntRange(0, 2), default=1, help="The divergence to learn with.")
@click.option("--seconds", default=60.0, help="Use at most this much of each song.")
@click.option("--swap", is_flag=True, help="Learn on the second half, and test on the first.")
@click.option("--seed", default=0, help="For the start of the dictionaries.")
def main(folders: tuple[Path, ...], beta: int, seconds: float, swap: bool, seed: int) -> None:
    scores: dict[str, list[NDArray[np.float64]]] = defaultdict(list)
    for stems, rate in songs(folders, seconds):
        examples, truth = np.array_split(stems, 2, axis=-1)[:: -1 if swap else 1]
        model = pf.nmf.learn(examples, sample_rate=rate, beta=beta, rng=seed, n_fft=4096)
        heard = truth.any(-1)
        for name, options in METHODS.items():
            estimates = pf.nmf.separate(truth.sum(0), model, sample_rate=rate, **options)
            scores[name].append(np.array(pf.metrics.si_bss_eval(truth[heard], estimates[heard])))
    if not scores:
        raise click.ClickException("found no folder with two or more audio files")
    rows = {name: np.hstack(found).mean(1) for name, found in scores.items()}
    print_numbers(f"Means in dB over the stems, with beta={beta}", ["SDR", "SIR", "SAR"], rows, 2)


if __name__ == "__main__":
    main()
