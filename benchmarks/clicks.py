"""Prints what `find_clicks` and `declick` do to clean and to crackling audio, beside ffmpeg's
`adeclick`. PATHS are recordings, or folders of them. With none, clean synthesisers are played."""

import re
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import numpy as np
from crackle import WAVES, Samples, crackle, drum_machine, note, played
from recordings import audio_files, read
from report import print_table, slashed

import phasefast as pf

#: The kind of click, how many come each second, and the SNR in dB that they leave.
CASES = [
    ("impulses", 2, 30),
    ("ticks", 2, 30),
    ("ticks", 20, 20),
    ("ticks", 150, 40),
    ("ticks", 150, 27.4),
    ("rings", 150, 27.4),
    ("dull ticks", 150, 20),
    ("offsets", 150, 15),
    ("impulses", 1000, 9.6),
    ("ticks", 1000, 15),
    ("impulses", 5000, 10),
]

type Sound = tuple[str, Samples, int]


def phasefast(x: Samples, rate: int) -> tuple[Samples, float]:
    """The repair, and the processor time that it took."""
    start = time.process_time()
    return pf.declick(x, pf.find_clicks(x, rate)), time.process_time() - start


def adeclick(x: Samples, rate: int) -> tuple[Samples, float]:
    """The same. ffmpeg's own clock leaves out its start, and the time spent in the pipes."""
    command = f"ffmpeg -benchmark -f f64le -ar {rate} -i - -af adeclick -f f64le -"
    done = subprocess.run(command.split(), input=x.tobytes(), capture_output=True, check=True)
    return np.frombuffer(done.stdout), float(re.findall(rb"utime=([\d.]+)", done.stderr)[0])


def snr(clean: Samples, other: Samples) -> float:
    """In dB, and at most 100."""
    return -10 * np.log10(max(np.sum((other - clean) ** 2) / np.sum(clean**2), 1e-10))


def synthetic(rates: tuple[int, ...]) -> Iterator[Sound]:
    for rate in rates:
        yield f"drums at {rate} Hz", drum_machine(rate, seed=rate), rate
        for wave in WAVES:
            yield f"steady {wave} at {rate} Hz", note(wave, 440, rate, rate) / 4, rate
            for voices in (1, 3):
                yield f"{voices} x {wave} at {rate} Hz", played(wave, rate, voices), rate


def print_clean(sounds: list[Sound], methods: list[Callable]) -> None:
    rows, times = [], []
    for method in methods:
        results = [(title, x, *method(x, rate)) for title, x, rate in sounds]
        altered = sorted((snr(x, y), title) for title, x, y, _ in results if snr(x, y) < 100)
        times.append(sum(result[-1] for result in results))
        worst = "; ".join(f"{title}: {value:.0f}" for value, title in altered[:8])
        rows.append([method.__name__, str(len(altered)), worst, f"{times[-1]:.2f}"])
    print_table(f"{len(sounds)} clean sounds", ["", "Altered", "Least SNRs in dB", "Seconds"], rows)


def crackling(sounds: list[Sound], kind: str, per_second: int, level: float) -> list[str]:
    scores, times = [], np.zeros(2)
    for seed, (_, x, rate) in enumerate(sounds):
        clicks = crackle(kind, per_second, len(x), rate, seed)
        y = x + clicks * np.linalg.norm(x) / np.linalg.norm(clicks) * 10 ** (-level / 20)
        repairs, seconds = zip(adeclick(y, rate), phasefast(y, rate), strict=True)
        scores.append([snr(x, z) for z in (*repairs, pf.declick(y, clicks != 0))])
        times += seconds
    means, worst = np.mean(scores, 0), np.min(scores, 0)
    figures = [f"{level:.1f}", f"{means[0]:.1f}", slashed([means[1], worst[1]]), f"{means[2]:.1f}"]
    return [f"{per_second:,} {kind}", *figures, f"{times[1] / times[0]:.2f}"]


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--seconds", default=4.0, help="How much of each recording gets clicks.")
@click.option("--clean", is_flag=True, help="Add no clicks.")
def main(paths: tuple[Path, ...], seconds: float, clean: bool) -> None:
    pf.set_num_threads(1)
    files = [file for path in paths for file in (audio_files(path) if path.is_dir() else [path])]
    sounds = [
        (file.stem, x.astype(np.float64), rate) for file in files for x, rate in [read(file, 60)]
    ]
    if not paths:  # adeclick takes minutes on some of these
        print_clean(list(synthetic((8000, 16000, 32000, 44100, 48000, 96000, 192000))), [phasefast])
        return
    print_clean(sounds, [adeclick, phasefast])
    if not clean:
        starts = [(name, x[: round(seconds * rate)], rate) for name, x, rate in sounds]
        print_table(
            "Mean SNR in dB, and our time over adeclick's",
            ["Each second", "Input", "adeclick", "phasefast: mean / worst", "True mask", "Time"],
            (crackling(starts, *case) for case in CASES),
        )


if __name__ == "__main__":
    main()
