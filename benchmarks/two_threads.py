"""Prints what a second thread gains on calls of about a millisecond, and on longer ones."""

import time
from collections.abc import Callable

import click
import numpy as np
from grid import noise
from report import table

import phasefast as pf

FRAMING = {"n_fft": 1024, "hop_length": 256}


def calls(samples: int) -> dict[str, Callable[[], object]]:
    """Each is sized to take about as long as `stft` does on `samples`."""

    def stems(share: int, rows: int = 1) -> tuple[np.ndarray, np.ndarray]:
        sources = noise(2, rows, samples // share)
        return sources.sum(0), np.abs(pf.stft(sources, **FRAMING))

    x, pair = noise(samples), noise(2, samples // 6)
    X, V = pf.stft(x, **FRAMING), stems(16)[1][0]
    few, many, rows = stems(4), stems(32), stems(64, 2)
    return {
        "stft": lambda: pf.stft(x, **FRAMING),
        "istft": lambda: pf.istft(X, **FRAMING),
        "rotate": lambda: pf.rotate(pair, 1.0),
        "wiener": lambda: pf.wiener(*few, **FRAMING),
        "griffinlim": lambda: pf.griffinlim(V, n_iter=4, init=None, **FRAMING),
        "misi": lambda: pf.misi(*many, n_iter=4, **FRAMING),
        "online_misi": lambda: pf.online_misi(*rows, n_iter=2, **FRAMING),
    }


def median_times(call: Callable[[], object], pause: float, seconds: float) -> list[float]:
    """On one thread and on two, in turn."""
    times: dict[int, list[float]] = {1: [], 2: []}
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        for threads, taken in times.items():
            pf.set_num_threads(threads)
            for _ in range(5):
                time.sleep(pause)
                start = time.perf_counter()
                call()
                taken.append(time.perf_counter() - start)
    return [float(np.median(taken)) for taken in times.values()]


@click.command(help=__doc__)
@click.option("--seconds", default=1.0, help="How long to time each row.")
@click.option("--pause", default=0.0, help="Seconds between calls, in which threads fall asleep.")
def main(seconds: float, pause: float) -> None:
    rows = []
    for samples in (1 << 19, 1 << 22):
        for name, call in calls(samples).items():
            one, two = median_times(call, pause, seconds)
            rows.append([f"`{name}`", f"{1e3 * one:.2f}", f"{1e3 * two:.2f}", f"{one / two:.2f}"])
    click.echo(table(["Call", "One thread, ms", "Two, ms", "Gain"], rows))


if __name__ == "__main__":
    main()
