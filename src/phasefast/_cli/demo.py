"""`phasefast demo`: mix some stems, and separate them again from their magnitudes."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click
import numpy as np

import phasefast as pf
from phasefast import _core
from phasefast._cli import files, losses, options
from phasefast._cli.encoding import Encoding
from phasefast._cli.estimation import smooth_error
from phasefast._cli.outputs import Outputs
from phasefast._cli.results import Result
from phasefast._cli.terminal import progress, report
from phasefast._cli.voices import sing
from phasefast._runtime.arrays import Array
from phasefast._transform.framing import FramingOptions

#: The error of the imperfect estimator, and the folder for what is separated behind it.
ERROR_DB, IMPERFECT = 3, "imperfect"


@dataclass
class Method:
    title: str
    folder: str
    separate: Callable[[Array, Array], Array]
    latency: int | None  #: in samples; None if the method needs the whole signal


@click.command()
@click.argument("stems", nargs=-1, type=options.PATH)
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=options.PATH,
    help="Write the mixture, and a folder of sources for each method.",
)
@options.as_json
@options.force
@losses.option
def demo(stems: tuple[Path, ...], output: Path | None, as_json: bool, force: bool) -> None:
    """Mix some stems, and separate them again.

    STEMS are files or a folder of them; without any, two voices are synthesised. Each method is
    given their exact magnitudes, and then a simulated estimator's, which are 3 dB off.
    """
    found = [file for path in stems for file in files.find(path)]
    if len(found) == 1:
        raise click.UsageError("a mixture takes two or more stems; with none, it is synthesised")
    sources, rate = _read(found) if found else _two_voices()
    if not sources.any():
        raise click.ClickException("every stem is silent")
    names = _distinct([path.stem for path in found] or ["low-voice", "high-voice"])
    # Low latency for speech, and fine frequency resolution for music.
    n_fft, win_length, hop_length = (512, 256, 128) if rate <= 24000 else (4096, 4096, 1024)
    framing = FramingOptions(n_fft=n_fft, win_length=win_length, hop_length=hop_length)
    methods = _methods(framing, win_length, hop_length)
    mixture, magnitudes = sources.sum(0), np.abs(pf.stft(sources, **framing))
    imperfect = magnitudes * smooth_error(magnitudes.shape, ERROR_DB, np.random.default_rng(0))
    seconds = mixture.shape[-1] / rate

    def paths(method: Method) -> list[Path]:
        folders = [output / method.folder, output / IMPERFECT / method.folder] if output else []
        return [folder / f"{name}.wav" for folder in folders for name in names]

    lines = [
        f"Sources: {', '.join(names)} ({seconds:.1f} s, {rate} Hz, {len(mixture)} channel(s))",
        f"Framing: n_fft={n_fft}, win_length={win_length}, hop_length={hop_length}",
        f"Instruction set: {_core.instruction_set}\n",
        f"{'SI-SDR, from magnitudes':<26}{'exact':>10}{f'{ERROR_DB} dB off':>11}"
        f"{'Latency':>10}{'Real-time factor':>19}",
    ]
    figures, encoding = {}, Encoding(rate, len(mixture))
    mixture_path = output and output / "mixture.wav"
    every_path = [mixture_path, *(path for method in methods for path in paths(method))]
    with Outputs(every_path, force, found) as outputs:
        for method in progress(methods, "Separating"):
            start = time.perf_counter()
            estimates = method.separate(mixture, magnitudes)
            speed = seconds / (time.perf_counter() - start)
            rougher = method.separate(mixture, imperfect)
            score, rough_score = _score(sources, estimates), _score(sources, rougher)
            ms = None if method.latency is None else 1000 * method.latency / rate
            figures[method.folder] = {
                "si_sdr_db": score,
                "imperfect_si_sdr_db": rough_score,
                "latency_ms": ms,
                "real_time": speed,
            }
            latency = "offline" if ms is None else f"{ms:.0f} ms"
            scores = f"{score:>7.1f} dB{rough_score:>8.1f} dB"
            lines.append(f"{method.title:<26}{scores}{latency:>10}{speed:>18.0f}x")
            for path, estimate in zip(paths(method), [*estimates, *rougher], strict=False):
                outputs.audio([Result(path, encoding)], [estimate])
        if mixture_path:
            outputs.audio([Result(mixture_path, encoding)], [mixture])
            lines.append(f"\nThe audio is in {output}")
    report({"methods": figures}, lines, as_json)


def _read(paths: Sequence[Path]) -> tuple[Array, int]:
    """Shorter stems end in silence."""
    stems = [files.read(path) for path in paths]
    length = max(stem.samples.shape[1] for stem in stems)
    return files.stack(stems, stems[0], length), stems[0].rate


def _score(sources: Array, estimates: Array) -> float:
    """The mean over the sources that are not silent, each one's channels as one signal."""
    heard = sources.any((1, 2))
    whole = (heard.sum(), -1)
    scores = pf.metrics.si_sdr(sources[heard].reshape(whole), estimates[heard].reshape(whole))
    return float(scores.mean())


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
