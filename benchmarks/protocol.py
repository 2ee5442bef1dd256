"""The mixtures and the magnitudes on which separation quality is measured."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray
from recordings import excerpts, stem_folders
from scipy.ndimage import gaussian_filter

import phasefast as pf
from phasefast._cli.estimation import smooth_error

KINDS = ("exact", "noisy", "mask")


@dataclass
class MixtureSet:
    name: str
    framing: dict[str, int]
    rate: int
    stems: list[NDArray[np.float32]]  #: for each mixture, `(sources, samples)`
    #: The mixtures that have two channels, as `(sources, 2, samples)`.
    stereo: list[NDArray[np.float32]] = field(default_factory=list)


def mixture_sets(root: Path, later: float = 0) -> Iterator[MixtureSet]:
    """Every set that `root` has the files for. Excerpts start `later` seconds after the usual.

    A folder with files named f* and m* is speech: the i-th of each are mixed at equal level. Any
    other folder with two or more audio files, a file named "mixture" apart, is a song's stems.
    """
    pairs, songs, stereo = [], [], []
    for paths in stem_folders(root):
        female, male = ([path for path in paths if path.name[0] == sex] for sex in "fm")
        if female and male and len(female) + len(male) == len(paths):
            pairs += [
                excerpts(list(two), 0.5 + later, 4) for two in zip(female, male, strict=False)
            ]
        else:
            songs.append(excerpts(paths, 1 + later, 4))
            if all(soundfile.info(path).channels == 2 for path in paths):
                stereo.append(excerpts(paths, 1 + later, 4, mono=False)[0])
    if pairs:
        stems = [two / np.sqrt((two**2).mean(1, keepdims=True)) for two, _ in pairs]
        for name, win_length in (("low-latency", 256), ("speech", 512)):
            framing = {"n_fft": 512, "win_length": win_length, "hop_length": 128}
            yield MixtureSet(name, framing, pairs[0][1], stems)
    if songs:
        framing = {"n_fft": 4096, "win_length": 4096, "hop_length": 1024}
        yield MixtureSet("music", framing, songs[0][1], [stems for stems, _ in songs], stereo)


def magnitudes(
    kind: str,
    stems: NDArray[np.float32],
    framing: dict[str, int],
    rng: np.random.Generator,
    same_in_channels: bool = False,
) -> NDArray[np.float32]:
    """The sources' magnitudes: "exact", "noisy" by 3 dB, or as from a softmax "mask".

    With `same_in_channels`, both channels of stereo stems get the errors of the first.
    """
    spectra = pf.stft(stems, **framing)
    exact = np.abs(spectra)
    if kind == "exact":
        return exact

    gain = smooth_error(exact.shape, 3, rng)
    if same_in_channels:
        gain = gain[:, :1]
    if kind == "noisy":
        return exact * gain
    weights = gaussian_filter(exact, (1, 0.7), axes=(-2, -1)) * gain
    total = weights.sum(0)
    return weights / np.where(total > 0, total, 1) * np.abs(spectra.sum(0))
