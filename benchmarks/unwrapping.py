"""Prints the piano experiment: FILES from their magnitudes and the true phases of their onsets.

Sinusoidal unwrapping is set against Griffin-Lim, which keeps the same known phases and starts the
others at random.
"""

from pathlib import Path

import click
import librosa
import numpy as np
from numpy.typing import NDArray
from recordings import FILE, read
from report import print_numbers

import phasefast as pf

WINDOWS = (512, 1024, 2048, 4096, 8192)


def griffin_lim(S: NDArray, known: NDArray[np.bool_], length: int, n_iter: int) -> NDArray:
    magnitude, n_fft = np.abs(S), 2 * (len(S) - 1)
    estimate = pf.stft(np.random.default_rng(0).standard_normal(length, "float32"), n_fft=n_fft)
    for _ in range(n_iter + 1):
        spectra = estimate * (magnitude / np.maximum(np.abs(estimate), np.finfo("float32").tiny))
        spectra[:, known] = S[:, known]
        estimate = pf.stft(pf.istft(spectra, length=length), n_fft=n_fft)
    return spectra


def scores(x: NDArray, onsets: NDArray, n_fft: int, n_iter: int) -> list[tuple[float, float]]:
    """For unwrapping and for Griffin-Lim. An onset's frames are those whose window holds it."""
    S = pf.stft(x, n_fft=n_fft)
    centres = np.arange(S.shape[-1]) * (n_fft // 4)
    known = (np.abs(centres[:, None] - np.r_[0, onsets]) < n_fft // 2).any(-1)
    phase = pf.sinusoidal_phase(np.abs(S), phase=np.angle(S), known=known)
    found = []
    for spectra in (np.abs(S) * np.exp(1j * phase), griffin_lim(S, known, len(x), n_iter)):
        error = pf.istft(spectra, length=len(x)) - x
        found.append((10 * np.log10(x @ x / (error @ error)), pf.metrics.inconsistency(spectra)))
    return [*found, (100 * known.mean(),)]


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=FILE)
@click.option("--n-iter", default=200, help="For Griffin-Lim.")
def main(files: tuple[Path, ...], n_iter: int) -> None:
    for path in files:
        x, rate = read(path, 4)
        onsets = librosa.onset.onset_detect(y=x, sr=rate, units="samples")
        results = zip(*(scores(x, onsets, n_fft, n_iter) for n_fft in WINDOWS), strict=True)
        rows = dict(zip(("unwrapping", "Griffin-Lim", "known frames, %"), results, strict=True))
        print_numbers(f"{path.stem}: SDR / inconsistency in dB", map(str, WINDOWS), rows)


if __name__ == "__main__":
    main()
