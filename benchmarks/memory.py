"""Prints each separator's peak memory on a stereo song of four stems at 44.1 kHz, in float32.

Each runs in a process of its own, whose peak includes Python, the inputs and the result.
"""

import multiprocessing
import resource
import sys

import click
import numpy as np
from grid import noise
from methods import CHOICES
from report import print_table

import phasefast as pf

FRAMING = {"n_fft": 4096, "hop_length": 1024}
STEMS, RATE = 4, 44_100


def peak_gigabytes(name: str, minutes: float) -> float:
    # A second of each stem is repeated, so that making the inputs sets no peak of its own.
    stems, length = noise(STEMS, 2, RATE), round(minutes * 60 * RATE)
    x = np.resize(stems.sum(0), (2, length))
    frames = np.abs(pf.stft(stems, **FRAMING)).swapaxes(-1, -2)
    V = frames.take(np.arange(1 + length // FRAMING["hop_length"]), axis=-2, mode="wrap")
    CHOICES[name].separate(x, V.swapaxes(-1, -2), **FRAMING)
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


@click.command(help=__doc__)
@click.option("--minutes", default=4.0, help="The length of the song.")
def main(minutes: float) -> None:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        rows = ([name, f"{pool.apply(peak_gigabytes, (name, minutes)):.1f}"] for name in CHOICES)
        print_table(f"Peak memory for {minutes:g} minutes", ["Method", "GB"], rows)


if __name__ == "__main__":
    main()
