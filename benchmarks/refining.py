"""What `pf.refine` does to stems with each kind of error, as a Markdown table.

Each SONG is a folder of true stems. The figures are changes of SI-SDR, in dB, on 3 s in mono.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
from recordings import FOLDER, audio_files, excerpts
from report import print_table, signed
from scipy import ndimage, signal

import phasefast as pf
from phasefast._runtime.arrays import Array
from phasefast._runtime.units import window_length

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


def mastered(mixture: Array, rate: int) -> dict[str, Array]:
    """Mixtures that are no longer the sum of their stems."""
    ceiling, release = np.abs(mixture).max() / 3, rate // 100
    peaks = ndimage.maximum_filter1d(np.abs(mixture), release)
    limiter = ndimage.uniform_filter1d(ceiling / np.maximum(peaks, ceiling), release)
    decay = np.exp(-8 * np.arange(rate // 2) / (rate // 2))
    room = np.random.default_rng(0).standard_normal(len(decay)) * decay
    reverb = signal.fftconvolve(mixture, room / np.linalg.norm(room))[: len(mixture)]
    lows = signal.sosfilt(signal.butter(2, 200, fs=rate, output="sos"), mixture)
    masters = {
        "limited": 3 * limiter * mixture,
        "faded out": mixture * np.linspace(2, 0, len(mixture)).clip(0, 1),
        "clipped": mixture.clip(-1.5 * ceiling, 1.5 * ceiling),
        "equalised": mixture + 0.5 * lows,
        "low-passed": signal.convolve(mixture, signal.firwin(255, 0.4), "same"),
        "equalised and limited": 3 * limiter * (mixture + 0.5 * lows),
        "with reverberation": mixture + 0.2 * reverb,
    }
    return {name: master.astype(mixture.dtype) for name, master in masters.items()}


def late(stems: Array, delays: int | list[int]) -> list[Array]:
    each = np.broadcast_to(delays, len(stems))
    return [np.pad(stem, (delay, 0)) for stem, delay in zip(stems, each, strict=True)]


def cases(stems: Array, rate: int) -> Iterator[tuple[str, Array, Array, list[Array]]]:
    """A name, a mixture, the stems when they are lined up, and the stems as given."""
    mixture, separated = stems.sum(0), spoiled(stems, window_length(0.08, rate))
    for name, given in separated.items():
        yield name, mixture, given, list(given)
    for delay in (1, 8, 1105):
        yield f"exact, {delay} late", mixture, stems, late(stems, delay)
    yield "exact, each late by another", mixture, stems, late(stems, [*range(0, 7 * len(stems), 7)])
    yield "exact, one missing, 1 late", mixture, stems[:-1], late(stems[:-1], 1)
    masked = separated["ratio masks, each up to 1"]
    yield "ratio masks, 1105 late", mixture, masked, late(masked, 1105)
    for name, master in mastered(mixture, rate).items():
        yield f"exact, master {name}", master, stems, list(stems)


def score(stems: Array, estimates: Array) -> Array:
    return np.minimum(pf.metrics.si_sdr(stems, estimates), CEILING_DB)


@click.command(help=__doc__)
@click.argument("songs", metavar="SONG...", nargs=-1, required=True, type=FOLDER)
@click.option("--start", default=4.0, help="Where the excerpts start, in seconds.")
def main(songs: tuple[Path, ...], start: float) -> None:
    changes, causes = defaultdict(list), defaultdict(Counter)
    for song in songs:
        stems, rate = excerpts(audio_files(song), start, 3)
        stems = stems[stems.any(1)]
        for kind, mixture, lined_up, given in cases(stems, rate):
            true = stems[: len(given)]
            refined, cause = pf.refine(mixture, given, rate)
            changes[kind].extend(score(true, refined[: len(given)]) - score(true, lined_up))
            causes[kind][cause] += 1
    print_table(
        "The change in SI-SDR, in dB, against the stems when they are lined up",
        ["Stems", "Mean", "Worst stem", "Causes found"],
        (
            [kind, signed(np.mean(found)), signed(min(found)), ", ".join(causes[kind])]
            for kind, found in changes.items()
        ),
    )


if __name__ == "__main__":
    main()
