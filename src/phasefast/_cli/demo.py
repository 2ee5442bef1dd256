"""`phasefast demo`: mix some stems, and separate them again from their magnitudes."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click
import numpy as np

import phasefast as pf
from phasefast import _core
from phasefast._cli import files
from phasefast._cli.voices import sing
from phasefast._runtime.arrays import Array
from phasefast._transform.framing import FramingOptions


@dataclass
class Method:
    title: str
    folder: str
    separate: Callable[[Array, Array], Array]
    latency: int | None  #: in samples; None if the method needs the whole signal


@click.command()
@click.argument("stems", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write the mixture, and a folder of sources for each method.",
)
@click.option("--force", is_flag=True, help="Replace files that exist.")
def demo(stems: tuple[Path, ...], output: Path | None, force: bool) -> None:
    """Mix STEMS, or two synthetic voices, and separate them again from their exact magnitudes."""
    if len(stems) == 1:
        raise click.UsageError("a mixture takes two or more stems; with none, it is synthesised")
    sources, rate = files.read_stems(stems) if stems else _two_voices()
    names = _distinct([path.stem for path in stems] or ["low-voice", "high-voice"])
    # Low latency for speech, and fine frequency resolution for music.
    n_fft, win_length, hop_length = (512, 256, 128) if rate <= 24000 else (4096, 4096, 1024)
    framing = FramingOptions(n_fft=n_fft, win_length=win_length, hop_length=hop_length)
    methods = _methods(framing, win_length, hop_length)

    def paths(folder: Path, method: Method) -> list[Path]:
        return [folder / method.folder / f"{name}.wav" for name in names]

    if output and not force:
        files.refuse_overwrite(
            [output / "mixture.wav", *(p for m in methods for p in paths(output, m))]
        )
    heard = sources.any((1, 2))
    if not heard.any():
        raise click.ClickException("every stem is silent")

    mixture, magnitudes = sources.sum(0), np.abs(pf.stft(sources, **framing))
    seconds = mixture.shape[-1] / rate
    click.echo(
        f"Sources: {', '.join(names)} ({seconds:.1f} s, {rate} Hz, {len(mixture)} channel(s))"
    )
    click.echo(f"Framing: n_fft={n_fft}, win_length={win_length}, hop_length={hop_length}")
    click.echo(f"Instruction set: {_core.instruction_set}\n")
    click.echo(f"{'Method':<28}{'SI-SDR':>10}{'Latency':>12}{'Real-time factor':>20}")
    for method in methods:
        start = time.perf_counter()
        estimates = method.separate(mixture, magnitudes)
        speed = seconds / (time.perf_counter() - start)
        whole = (heard.sum(), -1)  # each source's channels are scored as one signal
        score = pf.metrics.si_sdr(sources[heard].reshape(whole), estimates[heard].reshape(whole))
        latency = "offline" if method.latency is None else f"{1000 * method.latency / rate:.0f} ms"
        click.echo(f"{method.title:<28}{score.mean():>7.1f} dB{latency:>12}{speed:>19.0f}x")
        if output:
            for path, estimate in zip(paths(output, method), estimates, strict=True):
                files.write(path, estimate, rate)
    if output:
        files.write(output / "mixture.wav", mixture, rate)
        click.echo(f"\nThe audio is in {output}")


def _methods(framing: FramingOptions, win_length: int, hop_length: int) -> list[Method]:
    def with_mixture_phase(mixture: Array, magnitudes: Array) -> Array:
        phase = np.angle(pf.stft(mixture, **framing))
        return pf.istft(magnitudes * np.exp(1j * phase), length=mixture.shape[-1], **framing)

    online = [
        Method(
            f"online MISI, lookahead {lookahead}",
            f"online-misi-{lookahead}",
            partial(pf.online_misi, lookahead=lookahead, n_iter=n_iter, **framing),
            win_length + lookahead * hop_length,
        )
        for lookahead, n_iter in ((0, 15), (1, 7))
    ]
    return [
        Method("mixture's phase", "mixture-phase", with_mixture_phase, win_length),
        Method("MISI", "misi", partial(pf.misi, **framing), None),
        *online,
    ]


def _two_voices() -> tuple[Array, int]:
    rate, rng = 16000, np.random.default_rng(0)
    return np.array([[sing(pitch_hz, 6, rate, rng)] for pitch_hz in (110, 208)]), rate


def _distinct(names: Sequence[str]) -> list[str]:
    """Numbers the names if two would be the same file."""
    if len({name.casefold() for name in names}) == len(names):
        return list(names)
    return [f"{number}-{name}" for number, name in enumerate(names, 1)]
