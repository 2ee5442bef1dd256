"""`phasefast invert`: from a saved spectrogram to audio."""

import math
from pathlib import Path
from typing import Any

import click
import numpy as np

import phasefast as pf
from phasefast._cli import options, saved_arrays
from phasefast._cli.outputs import Outputs
from phasefast._cli.results import Result
from phasefast._cli.terminal import counter, report, warn
from phasefast._phase.mel_to_audio import N_ITER
from phasefast._runtime.arrays import Array
from phasefast._runtime.units import decibels

_CENTERS = {"true": True, "false": False, "same": "same"}

#: Recordings have a median far under this share of their peak, and their logarithms seldom do.
_FLAT = 0.1

#: A convergence over this is far short of what even a model's rough spectrogram reaches.
_POOR_DB = -10


@click.command()
@options.source
@options.target
@click.option("--sr", type=click.IntRange(1, 2**24), required=True, help="The sample rate, in Hz.")
@click.option("--n-fft", type=click.IntRange(2), required=True, help="The size of the FFT.")
@click.option("--hop-length", type=click.IntRange(1), help="A quarter of the window by default.")
@click.option("--win-length", type=click.IntRange(1), help="The size of the FFT by default.")
@click.option("--window", default="hann", show_default=True, help="The window's name.")
@click.option(
    "--center",
    type=click.Choice(list(_CENTERS), case_sensitive=False),
    default="true",
    show_default=True,
    help="How the signal was padded; HiFi-GAN and Vocos have 'same'.",
)
@click.option("--mel", metavar="BANDS", type=click.IntRange(1), help="IN has this many mel bands.")
@click.option("--fmin", metavar="HZ", type=options.Number(0), help="Where the bands start.")
@click.option("--fmax", metavar="HZ", type=options.Number(0), help="Where the bands end.")
@click.option("--htk", is_flag=True, default=None, help="The bands are on HTK's mel scale.")
@click.option(
    "--norm", type=click.Choice(["slaney", "none"]), help="The filters' scale; slaney by default."
)
@click.option(
    "--power",
    type=options.Number(1, 4),
    help="1 for magnitudes, 2 for their squares. Needed with --mel, and otherwise 1 by default.",
)
@click.option(
    "--log",
    type=click.Choice(["e", "10", "db", "1p"], case_sensitive=False),
    help="The logarithm that IN was taken through: natural, log10, decibels or log1p.",
)
@click.option("--item", type=click.IntRange(0), help="Which one of a batch to take, from 0.")
@click.option("--channels", type=click.IntRange(1), help="Take a first axis of over 2 as channels.")
@click.option("--length", type=click.IntRange(1), help="The samples that the signal had.")
@click.option("--iterations", type=click.IntRange(1), default=N_ITER, show_default=True)
@options.as_float
@options.as_json
@options.force
def invert(
    source: Path,
    target: Path,
    sr: int,
    center: str,
    mel: int | None,
    power: float | None,
    log: str | None,
    item: int | None,
    channels: int | None,
    iterations: int,
    as_float: bool,
    as_json: bool,
    force: bool,
    **keywords: Any,
) -> None:
    """Make audio from a spectrogram that numpy.save wrote.

    IN holds a complex STFT, magnitudes or a mel spectrogram. It does not say how it was made, so
    give the settings that made it. They have librosa's names.
    """
    keywords = _library_keywords(keywords, sr, mel, power) | {"center": _CENTERS[center]}
    saved, is_swapped = _spectrograms(source, keywords["n_fft"], mel, item, channels)
    if saved.dtype.kind == "c" and (mel or log or power not in (None, 1)):
        raise click.ClickException(f"{source} is complex; leave out --mel, --log and --power")
    values = saved if saved.dtype.kind == "c" else _linear(source, saved, log, power or 1)
    if not np.isfinite(values).all():
        cause = f"too large for --log {log}" if np.isfinite(saved).all() else "NaN or infinite"
        raise click.ClickException(f"{source} holds values that are {cause}")

    result = Result.new(target, sr, len(values), as_float)
    with Outputs([target], force, [source]) as outputs:
        signal, convergence = _audio(values, bool(mel), power or 1, iterations, keywords)
        if not signal.size:
            raise click.ClickException(f"{source} has one frame, which is too few for any audio")
        gain = outputs.audio([result], [signal])

    if convergence > _POOR_DB:
        warn(f"no signal fits {source} well; check --hop-length, --power and --log")
    seconds, frames = signal.shape[-1] / sr, values.shape[-1]
    figures = {
        "output": str(target),
        "seconds": seconds,
        "channels": len(signal),
        "frames": frames,
        "transposed": is_swapped,
        "convergence_db": convergence,
        "gain_db": decibels(gain),
    }
    line = f"{target}: {seconds:.2f} s in {len(signal)} channel(s), from {frames} frames"
    line += " that were saved with time first" if is_swapped else ""
    line += f"; convergence {convergence:.1f} dB" if math.isfinite(convergence) else ""
    report(figures, [line], as_json)


def _audio(
    values: Array, is_mel: bool, power: float, n_iter: int, keywords: dict[str, Any]
) -> tuple[Array, float]:
    """The signal, and the convergence in dB that its last iteration started from, if it had any."""
    if values.dtype.kind == "c":
        return pf.istft(values, **keywords), math.nan
    losses: list[float] = []
    with counter("Inverting", n_iter) as count:

        def callback(iteration: int, loss: float) -> None:
            losses.append(loss)
            count(iteration, loss)

        iterative: dict[str, Any] = {**keywords, "n_iter": n_iter, "callback": callback}
        if is_mel:
            signal = pf.mel_to_audio(values, power=power, **iterative)
        else:
            signal = pf.reconstruct(values ** (1 / power), **iterative)
    return signal, decibels(losses[-1])


def _library_keywords(
    given: dict[str, Any], sr: int, mel: int | None, power: float | None
) -> dict[str, Any]:
    keywords = {name: value for name, value in given.items() if value is not None}
    if not mel:
        for name in keywords.keys() & {"fmin", "fmax", "htk", "norm"}:
            raise click.UsageError(f"--{name} needs --mel")
        return keywords
    if power is None:
        raise click.UsageError(
            "--mel needs --power: 2 for the default of librosa and torchaudio, and 1 for most "
            "text-to-speech models"
        )
    norm = None if given["norm"] == "none" else "slaney"
    return keywords | {"sr": sr, "n_mels": mel, "norm": norm}


def _spectrograms(
    source: Path, n_fft: int, mel: int | None, item: int | None, channels: int | None
) -> tuple[Array, bool]:
    """`(channels, rows, frames)`, and whether they were saved with time first."""
    saved, bins = saved_arrays.read(source), n_fft // 2 + 1
    why = f"for --n-fft {n_fft}; if it is a mel spectrogram, pass --mel with its number of bands"
    if mel:
        why = f"for --mel {mel}"
    elif bins - 1 in saved.shape:
        why = f"for --n-fft {n_fft}; if its highest bin was dropped, add a row of zeros"
    array, is_swapped = saved_arrays.in_order(source, saved, mel or bins, why)
    problem = f"{source} has shape {saved.shape}"
    if item is not None:
        batch = array if array.ndim > 2 and len(saved) > 1 else array[None]
        if item >= len(batch):
            raise click.ClickException(f"{problem}, so --item must be under {len(batch)}")
        array = batch[item]
    if array.ndim > 3:
        raise click.ClickException(f"{problem}, a batch of channels; choose one with --item")
    array = array.reshape(-1, *array.shape[-2:])
    if channels is None and len(array) > 2:
        raise click.ClickException(
            f"{problem}; choose one of a batch with --item, or pass --channels {len(array)}"
        )
    if channels not in (None, len(array)):
        raise click.ClickException(f"{problem}, so {len(array)} channel(s) and not {channels}")
    return array, is_swapped


def _linear(source: Path, saved: Array, log: str | None, power: float) -> Array:
    """With any logarithm undone."""
    low, high = saved.min(), saved.max()
    if low < 0 and log in (None, "1p"):
        raise click.ClickException(
            f"{source} runs from {low:.3g} to {high:.3g}, but a spectrogram is never negative; "
            "if it is logarithmic, pass --log with e, 10 or db, and otherwise clip it at 0"
        )
    values = saved
    if log:
        nepers = {"10": math.log(10), "db": math.log(10) * power / 20}.get(log, 1)
        with np.errstate(over="ignore"):
            values = np.expm1(saved) if log == "1p" else np.exp(nepers * saved)
    if high == 0 > low:
        warn(f"{source} seems to be relative to its peak, so the audio's level is arbitrary")
    if np.median(values) > _FLAT * values.max():
        doubt = f"is --log {log} right?" if log else "if it is logarithmic, pass --log"
        warn(f"{source} is as flat as noise; {doubt}")
    return values
