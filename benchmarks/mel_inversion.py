"""Prints the quality of each way from a mel spectrogram to audio, on the recordings in FOLDER.

The mel is exact, smoothed or 2 dB off, as a model's is. Convergence is between the roots of the
bands that were given and of the result's. The other measures are against the recording.
"""

from pathlib import Path

import click
import librosa
import numpy as np
from numpy.typing import NDArray
from protocol import smooth_error
from recordings import FOLDER, audio_files, read
from report import print_numbers
from scipy.ndimage import gaussian_filter
from scipy.signal import resample_poly

import phasefast as pf

KINDS = ("exact", "smoothed", "2 dB off")
MEASURES = {"convergence": 1, "linear convergence": 1, "PESQ": 2, "ESTOI": 3}


def live(M: NDArray, *, sr: int, n_fft: int, power: float, length: int) -> NDArray:
    bank = pf.mel_filterbank(sr=sr, n_fft=n_fft, n_mels=len(M))
    stream = pf.stream.Reconstructor(filterbank=bank, power=power)
    return np.r_[stream.process(M), stream.flush(length)]


def by_librosa(M: NDArray, **options: float) -> NDArray:
    with pf.patch_librosa():  # the same result, in less time
        return librosa.feature.inverse.mel_to_audio(M, rng=0, **options)


METHODS = {"librosa": by_librosa, "`mel_to_audio`": pf.mel_to_audio, "`Reconstructor`": live}


def degraded(kind: str, M: NDArray, power: float) -> NDArray:
    if kind == "smoothed":
        return np.exp(gaussian_filter(np.log(np.maximum(M, 1e-5**power)), (0.7, 1)))
    if kind == "2 dB off":
        return M * smooth_error(M.shape, 2, np.random.default_rng(0)) ** power
    return M


def scores(x: NDArray, sr: int, power: float, speech: bool) -> NDArray:
    """`(measures, methods, kinds)`"""
    n_fft, n_mels = (1024, 80) if speech else (2048, 128)
    options = {"sr": sr, "n_fft": n_fft, "power": power}
    exact, V = pf.melspectrogram(x, n_mels=n_mels, **options), np.abs(pf.stft(x, n_fft=n_fft))
    found = np.zeros((len(MEASURES), len(METHODS), len(KINDS)))
    for k, kind in enumerate(KINDS):
        M = degraded(kind, exact, power)
        for m, invert in enumerate(METHODS.values()):
            y = invert(M, length=len(x), **options)
            roots = np.array([pf.melspectrogram(y, n_mels=n_mels, **options), M]) ** (1 / power)
            error = np.linalg.norm(roots[0] - roots[1]) / np.linalg.norm(roots[1])
            found[:2, m, k] = 20 * np.log10(error), pf.metrics.spectral_convergence(V, y)
            if speech:
                from pesq import pesq
                from pystoi import stoi

                wideband = resample_poly([x, y], 16000, sr, axis=-1)
                found[2:, m, k] = pesq(16000, *wideband), stoi(x, y, sr, extended=True)
    return found


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.option("--speech", is_flag=True, help="At 22.05 kHz with 80 bands, and with PESQ and ESTOI.")
@click.option("--power", default=1.0, help="1 for magnitudes, 2 for their squares.")
@click.option("--start", default=0.0, help="Of the 3 s that are taken. Shorter files are left out.")
def main(folder: Path, speech: bool, power: float, start: float) -> None:
    found = []
    for path in audio_files(folder):
        x, sr = read(path, 3, start)
        if len(x) == 3 * sr:
            x, sr = (resample_poly(x, 22050, sr), 22050) if speech else (x, sr)
            found.append(scores(x, sr, power, speech))
    measures = list(MEASURES.items())[: 4 if speech else 2]
    for (title, digits), table in zip(measures, np.mean(found, 0), strict=False):
        rows = dict(zip(METHODS, table, strict=True))
        print_numbers(f"{title}, mean of {len(found)}", KINDS, rows, digits)


if __name__ == "__main__":
    main()
