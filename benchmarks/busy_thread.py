"""Prints the share of a stream's callbacks that are late while another Python thread is busy."""

import sys
import threading
import time
from collections.abc import Callable

import click
import numpy as np
from grid import noise
from report import table

import phasefast as pf

RATE, BLOCK = 48000, 512
FRAMING = {"n_fft": 1024, "hop_length": BLOCK}


def scenes() -> dict[str, Callable[[], object]]:
    block, answer = noise(BLOCK), np.ones((2, 513, 1))
    shares = np.float32([0.3, 0.7])[:, None, None]

    def calling(stream: pf.stream.Rotator | pf.stream.Denoiser | pf.stream.Separator):
        return lambda: stream.process(block)

    return {
        "`Denoiser`": calling(pf.stream.Denoiser(RATE)),
        "`Separator`, given float64": calling(pf.stream.Separator(lambda _: answer, 2, **FRAMING)),
        "`Separator`, behind numpy": calling(
            pf.stream.Separator(lambda X: shares * np.sqrt(abs(X) ** 2 + 1e-9), 2, **FRAMING)
        ),
    }


def late_share(callback: Callable[[], object], seconds: float) -> float:
    """A callback is late if it ends after the next is due. A sound card would then skip a block."""
    period, late, count = BLOCK / RATE, 0, round(seconds * RATE / BLOCK)
    due = time.perf_counter()
    for _ in range(count):
        due += period * (1 + (time.perf_counter() - due) // period)
        time.sleep(max(due - time.perf_counter(), 0))
        callback()
        late += time.perf_counter() > due + period
    return late / count


def beside_a_busy_thread(callback: Callable[[], object], seconds: float, interval: float) -> float:
    stop, usual = threading.Event(), sys.getswitchinterval()

    def spin() -> None:
        while not stop.is_set():
            sum(range(100))

    busy = threading.Thread(target=spin)
    sys.setswitchinterval(interval)
    busy.start()
    try:
        return late_share(callback, seconds)
    finally:
        stop.set()
        busy.join()
        sys.setswitchinterval(usual)


@click.command(help=__doc__)
@click.option("--seconds", default=5.0, help="How much audio to play for each figure.")
def main(seconds: float) -> None:
    rows = []
    for name, callback in scenes().items():
        shares = [late_share(callback, seconds)]
        shares += [beside_a_busy_thread(callback, seconds, interval) for interval in (5e-3, 2e-4)]
        rows.append([name, *(f"{share:.1%}" for share in shares)])
    click.echo(table(["Stream", "Alone", "Beside it", "With a switch interval of 0.2 ms"], rows))


if __name__ == "__main__":
    main()
