"""Audio files, in and out. Whatever goes wrong becomes one line that names the file."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

import click
import numpy as np
import soundfile

from phasefast._runtime.arrays import Array


def read(path: Path) -> tuple[Array, int]:
    """`(channels, samples)` in float32, and the sample rate."""
    try:
        samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise click.ClickException(f"cannot read {path}: {error.error_string}") from None
    except TypeError as error:  # a .raw file, which does not say what it holds
        raise click.ClickException(f"cannot read {path}: {error}") from None
    except (ValueError, MemoryError):  # an unknown length is given as the largest integer
        raise click.ClickException(
            f"cannot read {path}: it is too long, or does not say how long"
        ) from None
    if samples.size == 0:
        raise click.ClickException(f"{path} holds no samples")
    if not np.isfinite(samples).all():
        raise click.ClickException(f"{path} holds samples that are NaN or infinite")
    return samples.T, rate


def read_stems(paths: Sequence[Path]) -> tuple[Array, int]:
    """`(stems, channels, samples)` and the sample rate. Shorter stems end in silence."""
    signals, rates = zip(*map(read, paths), strict=True)
    for path, signal, rate in zip(paths, signals, rates, strict=True):
        if rate != rates[0]:
            raise click.ClickException(
                f"{path} is at {rate} Hz, but {paths[0]} is at {rates[0]} Hz"
            )
        if len(signal) != len(signals[0]):
            raise click.ClickException(
                f"{path} has {len(signal)} channel(s), but {paths[0]} has {len(signals[0])}"
            )
    length = max(signal.shape[1] for signal in signals)
    stems = np.zeros((len(signals), len(signals[0]), length), np.float32)
    for stem, signal in zip(stems, signals, strict=True):
        stem[:, : signal.shape[1]] = signal
    return stems, rates[0]


def refuse_overwrite(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.exists():
            raise click.ClickException(f"{path} exists; pass --force to replace it")


def write(path: Path, samples: Array, rate: int) -> None:
    """Writes `(channels, samples)` as a float WAV file, which cannot clip, whole or not at all."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            soundfile.write(partial, samples.T, rate, "FLOAT", format="WAV")
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except (OSError, soundfile.LibsndfileError) as error:
        raise click.ClickException(f"cannot write {path}: {error}") from None
