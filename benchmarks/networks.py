"""Prints what the separators gain over an estimator's own output, on each SPEECH file with each
--noise, at 0 and 5 dB.

The own output is what there is without phasefast: complex estimates as they are, or magnitudes
under the mixture's phase. Each estimator gives the speech alone, and the noise is the residual,
except in the rows for both sources.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import click
import numpy as np
from methods import Samples, mixture_phase
from numpy.typing import NDArray
from pystoi import stoi
from recordings import FILE, resampled
from report import print_table

import phasefast as pf
from phasefast._cli.estimation import smooth_error

sys.path.append(str(Path(__file__).parents[1] / "examples"))

RATE, SNRS = 16000, (0, 5)
HANN = {"n_fft": 512, "hop_length": 128}
SEPARATORS = ("misi", "online_misi", "wiener", "anisotropic_wiener", "consistent_wiener")


@dataclass(frozen=True)
class Estimate:
    sources: NDArray[np.inexact]  #: the speech, and perhaps the noise
    framing: dict[str, Any]

    def own(self, mixture: Samples) -> Samples:
        if np.iscomplexobj(self.sources):
            return pf.istft(self.sources[0], length=len(mixture), **self.framing)
        return mixture_phase(mixture, self.sources[0], **self.framing)

    def separated(self, mixture: Samples, separator: Callable[..., Samples]) -> Samples:
        return separator(mixture, self.sources, residual=len(self.sources) == 1, **self.framing)[0]

    def louder(self, gain: float) -> Estimate:
        """The speech times `gain`. The noise, if given, is as it was."""
        gains = np.array([gain, 1], np.float32)[: len(self.sources), None, None]
        return replace(self, sources=self.sources * gains)


type Estimates = Iterator[tuple[str, Estimate]]


def simulated(speech: Samples, noise: Samples, rng: np.random.Generator) -> Estimates:
    S, N, X = np.abs(pf.stft(np.array([speech, noise, speech + noise]), **HANN))[:, None]
    yield "exact", Estimate(S, HANN)
    for decibels in (1, 3):
        yield f"{decibels} dB off", Estimate(S * smooth_error(S.shape, decibels, rng), HANN)
    yield "ideal ratio mask", Estimate(X * S / np.maximum(np.hypot(S, N), 1e-20), HANN)


def like_gtcrn(mixture: Samples, path: Path, window: str) -> Estimates:
    from onnx_estimators import Gtcrn

    framing = {"n_fft": Gtcrn.N_FFT, "hop_length": Gtcrn.HOP, "window": window}
    X = pf.stft(mixture, **framing)
    speech = Gtcrn(path)(X)
    yield f"{path.stem}, complex", Estimate(speech, framing)
    yield f"{path.stem}, magnitude", Estimate(np.abs(speech), framing)
    yield f"{path.stem}, both sources", Estimate(np.abs([speech[0], X - speech[0]]), framing)


def dtln(mixture: Samples, paths: tuple[Path, Path]) -> Estimates:
    """DTLN (Westhausen and Meyer, 2020) masks a frame, and then maps its samples to better ones."""
    from onnx_estimators import Recurrent

    first, second = map(Recurrent, paths)
    size, hop = 512, 128
    framing = {"n_fft": size, "hop_length": hop, "window": "boxcar"}
    masked = np.array([X * first(np.abs(X)) for X in pf.stft(mixture, **framing).T])
    yield "DTLN's first stage", Estimate(np.abs(masked.T)[None], framing)
    output = np.zeros(len(masked) * hop + size, np.float32)
    for t, samples in enumerate(np.fft.irfft(masked)):
        output[t * hop :][:size] += second(samples)
    again = pf.stft(output[size // 2 :][: len(mixture)], **HANN)
    yield "DTLN's output, analysed again", Estimate(np.abs(again)[None], HANN)


def scores(speech: Samples, estimate: Samples) -> NDArray[np.float64]:
    return np.array([pf.metrics.si_sdr(speech, estimate), stoi(speech, estimate, RATE)])


def change(decibels: float, intelligibility: float) -> str:
    return f"{round(decibels, 2) + 0:+.2f} / {round(intelligibility, 3) + 0:+.3f}"


@click.command(help=__doc__)
@click.argument("speech", nargs=-1, required=True, type=FILE)
@click.option("--noise", "noises", multiple=True, required=True, type=FILE)
@click.option(
    "--network",
    "networks",
    multiple=True,
    type=(FILE, str),
    metavar="FILE WINDOW",
    help="A streaming ONNX network with GTCRN's interface, and the window that it expects.",
)
@click.option("--dtln", "dtln_paths", type=(FILE, FILE), help="DTLN's two ONNX files.")
@click.option("--gain", default=1.0, help="Multiply each estimate of the speech by this.")
@click.option(
    "--separator", "names", multiple=True, default=SEPARATORS, type=click.Choice(SEPARATORS)
)
@click.option("--seconds", default=4.0, help="The length of each mixture.")
def main(
    speech: tuple[Path, ...],
    noises: tuple[Path, ...],
    networks: tuple[tuple[Path, str], ...],
    dtln_paths: tuple[Path, Path] | None,
    gain: float,
    names: tuple[str, ...],
    seconds: float,
) -> None:
    rng = np.random.default_rng(0)
    talkers, backgrounds = ([resampled(p, RATE, seconds) for p in ps] for ps in (speech, noises))
    found = defaultdict(list)
    for clean, background, snr in product(talkers, backgrounds, SNRS):
        # The networks expect speech at about 26 dB under full scale.
        clean, noise = 0.05 * clean, 0.05 * 10 ** (-snr / 20) * background
        mixture = clean + noise
        estimates = list(simulated(clean, noise, rng))
        for path, window in networks:
            estimates += like_gtcrn(mixture, path, window)
        estimates += dtln(mixture, dtln_paths) if dtln_paths else ()
        for row, estimate in estimates:
            own, given = scores(clean, estimate.own(mixture)), estimate.louder(gain)
            results = (given.separated(mixture, getattr(pf, name)) for name in names)
            found[row].append([own, *(scores(clean, result) - own for result in results)])
    means = {row: np.mean(values, 0) for row, values in found.items()}
    print_table(
        "SI-SDR in dB / STOI of the speech, and what each separator adds to them",
        ["Estimate", "Own output", *(f"`{name}`" for name in names)],
        (
            [row, "{:.1f} / {:.3f}".format(*own), *(change(*gains) for gains in others)]
            for row, (own, *others) in means.items()
        ),
    )


if __name__ == "__main__":
    main()
