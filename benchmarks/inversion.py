"""Prints the spectral convergence of each way to invert a magnitude, for each of FOLDERS.

It is measured against the magnitude that the method was given: the exact one, one that has been
through an 80-band mel filterbank and back, or one with a smooth error of 3 dB.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import librosa
import numpy as np
from numpy.typing import NDArray
from pghi_peer import pghipy_signal
from protocol import magnitudes
from pystoi import stoi
from recordings import FOLDER, audio_files, read
from report import print_numbers

import phasefast as pf

KINDS = ("exact", "mel", "noisy")

METHODS: dict[str, Callable[..., NDArray]] = {
    # librosa's own result, from the same start, in less time.
    "librosa's Griffin-Lim": partial(pf.griffinlim, rng=0),
    "pghipy": pghipy_signal,
    '`method="pghi"`': partial(pf.reconstruct, method="pghi"),
    "`n_iter=2`": partial(pf.reconstruct, n_iter=2),
    '`method="admm"`': partial(pf.reconstruct, method="admm"),
    '`method="griffinlim"`': partial(pf.reconstruct, method="griffinlim"),
    "`beta=1`": partial(pf.reconstruct, beta=1),
    "the default": pf.reconstruct,
}


def degraded(kind: str, x: NDArray, rate: int, n_fft: int) -> NDArray:
    if kind != "mel":
        return magnitudes(kind, x, {"n_fft": n_fft}, np.random.default_rng(0))
    bank = librosa.filters.mel(sr=rate, n_fft=n_fft, n_mels=80)
    return np.maximum(np.linalg.pinv(bank) @ (bank @ np.abs(pf.stft(x, n_fft=n_fft))), 0)


def scores(path: Path, seconds: float, n_fft: int, speech: bool) -> NDArray:
    """`(2, methods, kinds)`: the spectral convergence, and the STOI of speech."""
    x, rate = read(path, seconds)
    found = np.zeros((2, len(METHODS), len(KINDS)))
    for k, kind in enumerate(KINDS):
        V = degraded(kind, x, rate, n_fft)
        for m, invert in enumerate(METHODS.values()):
            y = invert(V, length=len(x))
            found[:, m, k] = pf.metrics.spectral_convergence(V, y), speech and stoi(x, y, rate)
    return found


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=FOLDER)
@click.option("--n-fft", default=2048)
@click.option("--seconds", default=4.0, help="From the start of each file.")
@click.option("--speech", is_flag=True, help="Also print the intelligibility, as STOI.")
def main(folders: tuple[Path, ...], n_fft: int, seconds: float, speech: bool) -> None:
    by_folder = [
        np.mean([scores(path, seconds, n_fft, speech) for path in audio_files(folder)], 0)
        for folder in folders
    ]
    measures = [("Spectral convergence in dB", 1), ("STOI", 3)][: 1 + speech]
    for (title, digits), table in zip(measures, np.moveaxis(by_folder, 0, 2), strict=False):
        rows = dict(zip(METHODS, table, strict=True))
        print_numbers(f"{title}: {' / '.join(KINDS)}", [f.name for f in folders], rows, digits)


if __name__ == "__main__":
    main()
