"""What `phasefast refine` does to stems with each kind of error, as a Markdown table.

Each SONG is a folder of true stems. The figures are changes of SI-SDR, in dB, on 3 s in mono.
"""

from collections import defaultdict
from pathlib import Path

import click
import numpy as np
from recordings import FOLDER, audio_files, excerpts
from report import print_table, signed

import phasefast as pf
from phasefast._cli.refinement import refine_stems
from phasefast._cli.units import window_length
from phasefast._runtime.arrays import Array

#: Beyond this a stem counts as exact.
CEILING_DB = 80


def spoiled(stems: Array, n_fft: int) -> dict[str, Array]:
    """Stems as separators leave them."""
    mixture, other = stems.sum(0), np.roll(stems, 1, 0)
    V, X = abs(pf.stft(stems, n_fft=n_fft)), pf.stft(mixture, n_fft=n_fft)
    phasor = np.exp(1j * np.angle(X))
    white = np.random.default_rng(0).standard_normal(stems.shape, "float32")
    noise = 0.03 * stems.std(1, keepdims=True) * white
    bands = (np.arange(len(X)) // 20 % 2).astype("float32")[:, None]

    def waves(spectra: Array) -> Array:
        return pf.istft(spectra, length=len(mixture))

    return {
        "exact": stems,
        "exact, one missing": stems[:-1],
        "Wiener masks, which sum to 1": pf.wiener(mixture, V, n_fft=n_fft),
        "ratio masks, each up to 1": waves(np.minimum(V, abs(X)) * phasor),
        "binary masks": waves(((V**2).sum(0) < 2 * V**2) * X),
        "true magnitudes, mixture's phase": waves(V * phasor),
        "noise at -30 dB in all": stems + noise,
        "noise at -30 dB in one": np.r_[stems[:1] + noise[:1], stems[1:]],
        "leakage at -20 dB": stems + 0.1 * other,
        "leakage at -14 dB in some bands": stems + waves(0.2 * bands * pf.stft(other, n_fft=n_fft)),
    }


def score(stems: Array, estimates: Array) -> Array:
    return np.minimum(pf.metrics.si_sdr(stems, estimates), CEILING_DB)


@click.command(help=__doc__)
@click.argument("songs", metavar="SONG...", nargs=-1, required=True, type=FOLDER)
@click.option("--start", default=4.0, help="Where the excerpts start, in seconds.")
def main(songs: tuple[Path, ...], start: float) -> None:
    changes = defaultdict(list)
    for song in songs:
        stems, rate = excerpts(audio_files(song), start, 3)
        stems, n_fft = stems[stems.any(1)], window_length(0.08, rate)
        for kind, given in spoiled(stems, n_fft).items():
            true = stems[: len(given)]
            refined = refine_stems(stems.sum(0)[None], given[:, None], n_fft).sources
            changes[kind].extend(score(true, refined[: len(given), 0]) - score(true, given))
    rows = ([kind, signed(np.mean(found)), signed(min(found))] for kind, found in changes.items())
    print_table("The change in SI-SDR, in dB", ["Stems", "Mean", "Worst stem"], rows)


if __name__ == "__main__":
    main()
