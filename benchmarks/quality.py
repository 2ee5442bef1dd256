"""Prints the SI-SDR of each separator, for exact, noisy and mask-like magnitudes, and on stereo
songs its error in the phase difference between the channels.

A FOLDER holds a folder of stems for each song, as MUSDB18-HQ and DSD100's Sources do, or speech
files named f* and m*.
"""

from pathlib import Path

import click
import numpy as np
from methods import CHOICES, METHODS, Samples
from protocol import MixtureSet, magnitudes
from report import print_table
from scoring import load_sets, print_scores, takes_recordings

import phasefast as pf

#: For each column, the kind of magnitude, and whether both channels have the same errors.
STEREO_KINDS = {
    "exact": ("exact", False),
    "noisy, same errors": ("noisy", True),
    "noisy, independent": ("noisy", False),
    "mask, same errors": ("mask", True),
    "mask, independent": ("mask", False),
}


def stereo_phase_errors(stems: Samples, estimates: Samples, framing: dict[str, int]) -> Samples:
    """For each source that is heard, the mean error in degrees, weighted by its true power."""
    true, found = (
        S[:, 0] * S[:, 1].conj() for S in (pf.stft(s, **framing) for s in (stems, estimates))
    )
    weights = np.abs(true).sum((1, 2))
    errors = (np.abs(true) * np.abs(np.angle(found * true.conj(), deg=True))).sum((1, 2))
    return errors[weights > 0] / weights[weights > 0]


def stereo_scores(songs: MixtureSet, kind: str, same: bool, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    found: dict[str, list[float]] = {name: [] for name in CHOICES}
    for stems in songs.stereo:
        V = magnitudes(kind, stems, songs.framing, rng, same_in_channels=same)
        for name, method in CHOICES.items():
            estimates = method.separate(stems.sum(0), V, **songs.framing)
            found[name].extend(stereo_phase_errors(stems, estimates, songs.framing))
    return {name: float(np.mean(values)) for name, values in found.items()}


@click.command(help=__doc__)
@takes_recordings
def main(folders: tuple[Path, ...], later: float, seed: int) -> None:
    sets = load_sets(folders, later)
    print_scores(METHODS, sets, seed)
    for songs in (mixtures for mixtures in sets if mixtures.stereo):
        columns = [stereo_scores(songs, *kind, seed) for kind in STEREO_KINDS.values()]
        print_table(
            f"Error in the phase between channels, in degrees, on {len(songs.stereo)} stereo songs",
            ["Method", *STEREO_KINDS],
            ([name, *(f"{column[name]:.1f}" for column in columns)] for name in CHOICES),
        )


if __name__ == "__main__":
    main()
