"""Finding and reading the recordings that quality is measured on."""

from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy.signal import resample_poly

AUDIO_SUFFIXES = {".flac", ".wav", ".ogg", ".aif", ".aiff", ".mp3"}

#: The types of a script's arguments.
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def audio_files(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in AUDIO_SUFFIXES and not path.name.startswith(".")
    )


def stem_folders(root: Path) -> Iterator[list[Path]]:
    """The files of each folder under `root` that has two or more, one named "mixture" apart."""
    for folder in sorted({root, *(path for path in root.rglob("*") if path.is_dir())}):
        if len(paths := [path for path in audio_files(folder) if path.stem != "mixture"]) > 1:
            yield paths


def read(
    path: Path, seconds: float, start: float = 0, dtype: str = "float32", mono: bool = True
) -> tuple[NDArray[np.floating], int]:
    """At most `seconds`, in mono or else as `(channels, samples)`; and the sample rate."""
    rate = soundfile.info(path).samplerate
    samples, _ = soundfile.read(
        path, round(seconds * rate), round(start * rate), dtype=dtype, always_2d=True
    )
    return samples.mean(1) if mono else samples.T, rate


def resampled(path: Path, rate: int, seconds: float) -> NDArray[np.float32]:
    """In mono at `rate` and at unit level, and repeated or cut to `seconds`."""
    samples, own_rate = read(path, seconds, dtype="float64")
    samples = np.resize(resample_poly(samples, rate, own_rate), round(rate * seconds))
    return (samples / samples.std()).astype(np.float32)


def excerpts(
    paths: list[Path], start: float, seconds: float, mono: bool = True
) -> tuple[NDArray[np.float32], int]:
    """The same span of each file, stacked; and their sample rate."""
    clips, rates = zip(*(read(path, seconds, start, mono=mono) for path in paths), strict=True)
    for path, clip, rate in zip(paths, clips, rates, strict=True):
        if rate != rates[0] or clip.shape[-1] < round(seconds * rate):
            raise click.ClickException(f"{path} must last {start + seconds:g} s at {rates[0]} Hz")
    return np.array(clips), rates[0]
