"""Prints how denoisers do on each recording in SPEECH with each in NOISE, and on clean ones.

The peers are ffmpeg's afftdn and noisereduce, with their defaults. It needs pystoi.
"""

import resource
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import noisereduce
import numpy as np
from numpy.typing import NDArray
from pystoi import stoi
from recordings import FOLDER, audio_files, read, resampled
from report import print_numbers
from scipy.signal import correlate

import phasefast as pf

type Signal = NDArray[np.float32]
type Method = Callable[[Signal, int], Signal]

RATE, SECONDS, SNRS = 16000, 7, (-5, 0, 5, 15, 25, 30)

#: afftdn expects noise at a certain level, so the speech is at a usual one, -26 dB.
LEVEL = 0.05


def live(x: Signal, rate: int) -> Signal:
    return np.concatenate([*pf.stream.Denoiser(rate).process_all([x])])


def ffmpeg(name: str, x: Signal, rate: int) -> Signal:
    raw = ["-f", "f32le", "-ar", str(rate), "-ac", "1"]
    command = ["ffmpeg", "-v", "error", *raw, "-i", "-", "-af", name, *raw, "-"]
    done = subprocess.run(command, input=x.tobytes(), capture_output=True, check=True)
    return np.frombuffer(done.stdout, np.float32)


def afftdn(x: Signal, rate: int) -> Signal:
    """Its output is late, so it is lined up."""
    late = ffmpeg("afftdn", np.pad(x, (0, rate // 10)), rate)
    return late[correlate(late, x, "valid").argmax() :][: len(x)]


METHODS: dict[str, Method] = {
    "`denoise`": pf.denoise,
    "`stream.Denoiser`": live,
    "afftdn": afftdn,
    "noisereduce": noisereduce.reduce_noise,
}


def decibels(a: Signal, b: Signal) -> float:
    """How much more energy a has than b, up to 60 dB."""
    energy = np.square(a, dtype=float).sum()
    return float(10 * np.log10(energy / max(np.square(b, dtype=float).sum(), 1e-6 * energy)))


def from_first_word(path: Path) -> Signal:
    x = resampled(path, RATE, SECONDS + 2)
    power = np.convolve(x**2, np.ones(160) / 160, "same")
    x = x[np.argmax(power > 0.3) :][: SECONDS * RATE]
    return x * (LEVEL / x.std())


def print_noisy(
    talkers: list[Signal], noises: dict[str, Signal], methods: dict[str, Method]
) -> None:
    """The noise for each talker starts elsewhere, and its sample is the second before that."""
    scores: dict[str, list[tuple[float, float]]] = {}
    for snr in SNRS:
        for whole in noises.values():
            for i, speech in enumerate(talkers):
                noise = np.roll(whole, 9000 * i) * np.float32(LEVEL * 10 ** (-snr / 20))
                x = speech + noise[RATE:][: len(speech)]
                results = {"input": x} | {name: run(x, RATE) for name, run in methods.items()}
                results["`denoise` with `noise`"] = pf.denoise(x, RATE, noise=noise[:RATE])
                for name, y in results.items():
                    score = float(pf.metrics.si_sdr(speech, y)), stoi(speech, y, RATE)
                    scores.setdefault(name, []).append(score)
    grids = {name: np.reshape(s, (len(SNRS), len(noises), -1, 2)) for name, s in scores.items()}
    columns = [f"{snr} dB" for snr in SNRS]
    for title, measure, digits in ("SI-SDR", 0, 1), ("STOI", 1, 3):
        rows = {name: grid[..., measure].mean((1, 2)) for name, grid in grids.items()}
        print_numbers(f"{title}, by SNR", columns, rows, digits)
    change = grids["`denoise`"] - grids["input"]
    by_noise = dict(zip(noises, change[..., 1].mean(2).T, strict=True))
    by_noise["worst recording"] = change[..., 1].min((1, 2))
    print_numbers("Change in STOI by `denoise`", columns, by_noise, 3)


def print_starts(noises: dict[str, Signal], methods: dict[str, Method]) -> None:
    time = np.arange((SECONDS + 1) * RATE) / RATE
    gains = {
        "at once": np.ones(len(time)),
        "after a fade": np.minimum(time / 0.5, 1),
        "after dither": np.where(time < 0.5, 1e-3, 1),
        "after a mute": (time < 0.25) | (time >= 0.5),
    }
    seconds = slice(RATE // 2, 3 * RATE // 2), slice(3 * RATE, 4 * RATE)

    def removed(run: Method, gain: Signal) -> Iterator[list[float]]:
        for noise in noises.values():
            x = (0.1 * LEVEL * noise * gain).astype(np.float32)
            y = run(x, RATE)
            yield [decibels(x[second], y[second]) for second in seconds]

    rows = {
        name: [np.mean([*removed(run, gain)], 0) for gain in gains.values()]
        for name, run in methods.items()
    }
    print_numbers("Noise alone: dB removed from 0.5 s / from 3 s, for a second", gains, rows)


def synthesisers() -> Iterator[tuple[Signal, int]]:
    """Sawtooth and square waves, from quick bass lines to held chords, at 8 to 192 kHz."""
    rng = np.random.default_rng(1)
    for rate in (8000, 22050, 48000, 192000):
        for chord, seconds in ([0], 0.15), ([0], 0.6), ([0], 4.2), ([0, 0.1, 4, 7], 1.4):
            time = np.arange(round(seconds * rate)) / rate
            envelope = np.minimum(np.minimum(time, time[::-1]) / 0.005, 1)
            lowest, step = 41 * 2 ** rng.uniform(0, 3.5), rng.integers(1, 3)
            notes = [
                sum(
                    np.sin(2 * np.pi * k * hertz * time) / k
                    for hertz in lowest * 2 ** ((note + np.array(chord)) / 12)
                    for k in range(1, min(int(0.45 * rate / hertz), 80), step)
                )
                for note in rng.integers(0, 12, round(4.2 / seconds))
            ]
            yield (LEVEL * envelope * notes).ravel().astype(np.float32), rate


def print_clean(kinds: dict[str, list[tuple[Signal, int]]], methods: dict[str, Method]) -> None:
    losses, snrs = ({name: [] for name in methods} for _ in range(2))
    for clips in kinds.values():
        for name, run in methods.items():
            pairs = [(x, run(x, rate)) for x, rate in clips]
            loss, snr = [decibels(x, y) for x, y in pairs], [decibels(x, y - x) for x, y in pairs]
            losses[name].append([np.mean(loss), max(loss)])
            snrs[name].append([np.mean(snr), min(snr)])
    columns = [f"{kind} ({len(clips)})" for kind, clips in kinds.items()]
    print_numbers("Clean input: dB lost, mean / worst", columns, losses, 2)
    print_numbers("Clean input: SNR of the output, up to 60 dB, mean / worst", columns, snrs, 0)

    def gain(x: Signal, rate: int, snr: float) -> float:
        hiss = np.random.default_rng(0).standard_normal(len(x), np.float32)
        noisy = x + hiss * (x.std() * np.float32(10 ** (-snr / 20)))
        return float(pf.metrics.si_sdr(x, pf.denoise(noisy, rate)) - pf.metrics.si_sdr(x, noisy))

    rows = {
        kind: [np.mean([gain(*clip, snr) for clip in clips]) for snr in SNRS]
        for kind, clips in kinds.items()
    }
    print_numbers("With white noise: SI-SDR gained by `denoise`", [f"{s} dB" for s in SNRS], rows)


def processor_seconds() -> float:
    """Ours and ffmpeg's. Other programs disturb these less than they do the clock's."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def print_times(x: Signal) -> None:
    """afftdn's time is less that of ffmpeg with no filter."""
    calls = METHODS | {
        name: lambda x, rate, name=name: ffmpeg(name, x, rate) for name in ("afftdn", "anull")
    }
    rates, best = (16000, 44100, 48000), {name: [np.inf] * 3 for name in calls}
    pf.set_num_threads(1)
    for i, rate in enumerate(rates):
        minute = np.resize(x, 60 * rate)
        for _ in range(5):
            for name, run in calls.items():
                start = processor_seconds()
                run(minute, rate)
                best[name][i] = min(best[name][i], 1000 * (processor_seconds() - start))
    best["afftdn"] = np.subtract(best["afftdn"], best.pop("anull"))
    print_numbers(
        "Processor time in ms, for a minute of mono", [f"{rate} Hz" for rate in rates], best, 0
    )


@click.command(help=__doc__)
@click.argument("speech", type=FOLDER)
@click.argument("noise", type=FOLDER)
@click.option("--clean", multiple=True, type=FOLDER, help="More clean recordings, of one kind.")
@click.option("--peers/--no-peers", default=True)
@click.option("--time", "timed", is_flag=True, help="Measure time instead of quality.")
def main(speech: Path, noise: Path, clean: tuple[Path, ...], peers: bool, timed: bool) -> None:
    talkers = [from_first_word(path) for path in audio_files(speech)]
    noises = {path.stem: resampled(path, RATE, SECONDS + 1) for path in audio_files(noise)}
    if timed:
        return print_times(talkers[0] + 0.3 * LEVEL * next(iter(noises.values()))[RATE:])
    methods = dict([*METHODS.items()][: None if peers else 2])
    print_noisy(talkers, noises, methods)
    print_starts(noises, methods)
    kinds = {folder.name: [read(p, 12) for p in audio_files(folder)] for folder in (speech, *clean)}
    print_clean(kinds | {"synthesisers": [*synthesisers()]}, methods)


if __name__ == "__main__":
    main()
