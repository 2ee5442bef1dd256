"""Prints the spectral convergence of the published accelerations of Griffin-Lim, on FOLDER.

All start from PGHI, as `reconstruct` does, and take as many transforms as it does.
"""

from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray
from protocol import magnitudes
from recordings import FOLDER, audio_files, read
from report import print_numbers

import phasefast as pf

KINDS = ("exact", "noisy")


def with_magnitude(Z: NDArray, V: NDArray) -> NDArray:
    return V * np.sign(Z)


def accelerated(V: NDArray, *, length: int, n_iter: int) -> NDArray:
    """Nenov, Nguyen, Balazs and Bot (arXiv 2306.12504), on waveforms."""
    alpha, beta, gamma = 1.05, 1.35, 1.25
    c = d = before = pf.reconstruct(V, method="pghi", length=length)
    for _ in range(n_iter):
        y = pf.istft(with_magnitude(pf.stft(c, n_fft=2 * len(V) - 2), V), length=length)
        t = (1 - gamma) * d + gamma * y
        c, d, before = t + alpha * (t - before), t + beta * (t - before), t
    return y


def raar(V: NDArray, *, length: int, n_iter: int) -> NDArray:
    """Luke's relaxed averaged alternating reflections."""
    beta, n_fft = 0.8, 2 * len(V) - 2
    X = with_magnitude(pf.stft(pf.reconstruct(V, method="pghi", length=length), n_fft=n_fft), V)
    for _ in range(n_iter):
        fitted = with_magnitude(X, V)
        consistent = pf.stft(pf.istft(2 * fitted - X, length=length), n_fft=n_fft)
        X = beta * (X + consistent - fitted) + (1 - beta) * fitted
    return pf.istft(with_magnitude(X, V), length=length)


METHODS = {"accelerated Griffin-Lim": accelerated, "RAAR": raar, "the default": pf.reconstruct}


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.option("--n-fft", default=2048)
@click.option("--n-iter", default=32)
def main(folder: Path, n_fft: int, n_iter: int) -> None:
    paths = audio_files(folder)
    means = {name: np.zeros(len(KINDS)) for name in METHODS}
    for path in paths:
        x, _ = read(path, 4)
        for k, kind in enumerate(KINDS):
            V = magnitudes(kind, x, {"n_fft": n_fft}, np.random.default_rng(0))
            for name, invert in METHODS.items():
                y = invert(V, length=len(x), n_iter=n_iter)
                means[name][k] += pf.metrics.spectral_convergence(V, y) / len(paths)
    print_numbers("Spectral convergence in dB", KINDS, means)


if __name__ == "__main__":
    main()
