"""Scores, draws and times our time stretcher beside those of its peers that are installed."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np
import stretch_measures as measures
import stretchers
from recordings import FILE, read
from report import print_numbers, print_table, slashed
from scipy.signal import hilbert
from stretch_measures import SAMPLE_RATE, Change

import phasefast as pf

#: Each is a rate and semitones.
CHANGES = [(0.5, 0), (0.75, 0), (1.3, 0), (2, 0), (1, -5), (1, 4)]
RECORDING_RATES, WINDOWS = (0.75, 1.3), (512, 2048, 8192)


def change(call: stretchers.Stretcher, rate: float, n_steps: float = 0) -> Change:
    return Change(lambda x, sr: call(x, sr, rate, n_steps), rate, 2 ** (n_steps / 12))


def label(rate: float, n_steps: float) -> str:
    return f"{n_steps:+} semitones" if n_steps else f"rate {rate}"


@click.group(help=__doc__)
@click.option("--only", multiple=True, type=click.Choice(list(stretchers.ALL)))
@click.pass_context
def main(context: click.Context, only: tuple[str, ...]) -> None:
    context.obj = {n: call for n, call in stretchers.installed().items() if n in only or not only}


@main.command()
@click.pass_obj
def synthetic(calls: dict[str, stretchers.Stretcher]) -> None:
    """Signals whose right answer is known."""
    noise = np.convolve(np.random.default_rng(0).standard_normal(SAMPLE_RATE), np.hanning(9)) / 20
    tables: dict[str, tuple[Callable[[Change], object], int]] = {
        "A click: spread in ms / pre-echo in dB": (measures.click, 1),
        "The same over a chord": (measures.click_over_chord, 1),
        "Pre-echo of a plucked note, dB": (measures.attack, 0),
        "Beside the partials of a chord, dB": (measures.chord, 0),
        "Beside 40 and 55 Hz, dB": (measures.bass, 0),
        "Flutter of a glide, dB": (measures.glide_flutter, 0),
        "Flutter of vibrato, dB": (measures.vibrato_flutter, 0),
        "Error between channels, dB": (measures.channel_phase, 0),
        "Mistuning, cents": (measures.cents, 2),
        "Change in the level of noise, dB": (lambda c: measures.loudness(noise, c(noise)), 1),
    }
    for title, (measure, digits) in tables.items():
        rows = {n: [measure(change(call, *c)) for c in CHANGES] for n, call in calls.items()}
        print_numbers(title, (label(*c) for c in CHANGES), rows, digits)


@main.command()
@click.argument("paths", nargs=-1, required=True, type=FILE)
@click.option("--seconds", default=4.0)
@click.pass_obj
def recordings(calls: dict[str, stretchers.Stretcher], paths: list[Path], seconds: float) -> None:
    """Convergence and loudness; and PESQ, for files at 16 kHz, which are taken for speech."""
    clips = [read(path, seconds) for path in paths]
    rows = []
    for name, call in calls.items():
        convergences, levels, pesqs = [], [], []
        for x, sr in clips:
            if sr == 16000:
                pesqs.append(measures.there_and_back(x, sr, change(call, 0.8), change(call, 1.25)))
                continue
            for rate in RECORDING_RATES:
                y = change(call, rate)(x, sr)
                convergences.append([measures.convergence(x, y, rate, n) for n in WINDOWS])
                levels.append(measures.loudness(x, y))
        music = (
            [slashed(np.mean(convergences, 0)), slashed([min(levels), max(levels)], 2)]
            if levels
            else ["", ""]
        )
        rows.append([name, *music, f"{np.mean(pesqs):.2f}" if pesqs else ""])
    header = [
        "",
        f"Convergence at {slashed(WINDOWS, 0)}",
        "Least / greatest change of level",
        "PESQ",
    ]
    print_table("Recordings", header, rows)


@main.command()
@click.argument("path", type=FILE)
@click.option("--rounds", default=5)
@click.pass_obj
def speed(calls: dict[str, stretchers.Stretcher], path: Path, rounds: int) -> None:
    """Milliseconds on one thread, for cuts of a stereo recording, which is repeated if need be."""
    pf.set_num_threads(1)
    stereo, own_rate = read(path, 10, mono=False)
    cases = [
        (3.8, 1, own_rate, 0.75, 0),
        (3.8, 1, own_rate, 1.3, 0),
        (3.8, 1, own_rate, 1, 4),
        (10, 2, 48000, 1.1, 0),
        (10, 2, 48000, 1, -2),
        (0.5, 1, 16000, 0.9, 0),
    ]
    rows = []
    for seconds, channels, sr, rate, n_steps in cases:
        x = np.array([np.resize(row, round(seconds * sr)) for row in stereo[:channels]])
        best = dict.fromkeys(calls, np.inf)
        for _ in range(rounds):
            for name, call in calls.items():
                best[name] = min(best[name], milliseconds(partial(call, x, sr, rate, n_steps)))
        case = f"{seconds} s, {len(x)} ch, {sr / 1000:g} kHz, {label(rate, n_steps)}"
        rows.append([case, *(f"{each:.1f}" for each in best.values())])
    print_table("Milliseconds", ["", *calls], rows)


def milliseconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - start)


@main.command()
@click.argument("picture", type=click.Path(path_type=Path))
@click.option("--rate", default=0.5)
@click.pass_obj
def draw(calls: dict[str, stretchers.Stretcher], picture: Path, rate: float) -> None:
    """A click and a glide through each."""
    from matplotlib.figure import Figure

    figure = Figure((2.6 * len(calls), 6.4), dpi=90, layout="constrained")
    columns = figure.subplots(3, len(calls), sharey="row", squeeze=False).T
    for (name, call), (on_click, on_glide, on_level) in zip(calls.items(), columns, strict=True):
        stretch = change(call, rate)
        around = measures.around_onsets(stretch(measures.clicks()), rate)[1]
        times = 1000 * (np.arange(len(around)) - len(around) / 2) / SAMPLE_RATE
        on_click.plot(times, 20 * np.log10(np.abs(around) + 1e-9), linewidth=0.5)
        on_click.set(title=name, xlim=(-60, 60), ylim=(-80, 0), xlabel="ms from its place")

        glide = stretch(measures.glide())
        S = np.abs(pf.stft(glide, n_fft=2048, hop_length=256, window="blackmanharris"))[:280]
        extent = 0, len(glide) / SAMPLE_RATE, 0, len(S) * SAMPLE_RATE / 2048e3
        levels = 20 * np.log10(S / S.max() + 1e-9)
        on_glide.imshow(levels, "magma", aspect="auto", origin="lower", extent=extent, vmin=-90)

        envelope = 20 * np.log10(2 * np.abs(hilbert(glide)))
        on_level.plot(np.arange(len(glide)) / SAMPLE_RATE, envelope, linewidth=0.5)
        on_level.set(xlim=extent[:2], ylim=(-6, 2), xlabel="s")
    for axes, text in zip(
        columns[0], ["A click, dB", "A glide, kHz", "Its level, dB"], strict=True
    ):
        axes.set_ylabel(text)
    figure.savefig(picture)


if __name__ == "__main__":
    main()
