"""Prints the quality and the speed of `stream.Reconstructor` on the recordings in FOLDER.

The stream gets one frame at a time. Its speed is that of the best of three runs on each file.
"""

import time
from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray
from recordings import FOLDER, audio_files, read
from report import print_numbers

import phasefast as pf

SETTINGS = {
    "`lookahead=0, n_iter=0`": {"lookahead": 0, "n_iter": 0},
    "`lookahead=0`": {"lookahead": 0},
    "`lookahead=1`": {"lookahead": 1},
    "the default": {},
    "`n_iter=8`": {"n_iter": 8},
    "`lookahead=7`": {"lookahead": 7},
}


def scores(path: Path, n_fft: int, start: float) -> list[tuple[float, float]]:
    """The convergence in dB, and the times real time, of Griffin-Lim and of each setting."""
    x, rate = read(path, 4, start)
    V = np.abs(pf.stft(x, n_fft=n_fft))
    frames = np.split(V, V.shape[-1], axis=-1)

    def timed(stream: pf.stream.Reconstructor) -> tuple[float, NDArray]:
        began = time.process_time()
        parts = [stream.process(frame) for frame in frames]
        return time.process_time() - began, np.concatenate([*parts, stream.flush(len(x))])

    # librosa's own result, from the same start, in less time.
    found = [(pf.metrics.spectral_convergence(V, pf.griffinlim(V, length=len(x), rng=0)), np.nan)]
    for options in SETTINGS.values():
        stream = pf.stream.Reconstructor(n_fft=n_fft, **options)
        seconds, signals = zip(*(timed(stream) for _ in range(3)), strict=True)
        found.append((pf.metrics.spectral_convergence(V, signals[0]), len(x) / rate / min(seconds)))
    return found


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.option("--n-fft", default=512)
@click.option("--start", default=0.0, help="Of the 4 s that are taken from each file.")
def main(folder: Path, n_fft: int, start: float) -> None:
    means = np.mean([scores(path, n_fft, start) for path in audio_files(folder)], 0)
    rows = dict(zip(["librosa's Griffin-Lim, offline", *SETTINGS], means, strict=True))
    print_numbers("Means over the files", ["convergence in dB", "times real time"], rows)


if __name__ == "__main__":
    main()
