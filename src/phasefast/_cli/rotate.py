"""`phasefast rotate`: shift the phase of every frequency in a file by one angle."""

import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NotRequired, TypedDict

import click
import numpy as np

from phasefast._cli import files, losses, options
from phasefast._cli.meter import Meter
from phasefast._cli.outputs import Outputs, check_free, identity, output_name
from phasefast._cli.peaks import search_peaks
from phasefast._cli.results import Result
from phasefast._cli.terminal import progress, report
from phasefast._runtime.arrays import Array
from phasefast._runtime.units import decibels
from phasefast.stream._long_rotation import rotated

#: A file with no more bytes of samples than this is held, so that it is decoded only once.
_HELD_BYTES = 110e6


class Rotated(TypedDict):
    input: str
    output: str
    degrees: float
    peak_before_db: float
    peak_after_db: float
    gain_db: float
    true_peak_before_db: NotRequired[float]
    true_peak_after_db: NotRequired[float]


@click.command()
@options.source
@options.target
@click.option("--degrees", metavar="D", type=options.Number(-1e6, 1e6), help="By this angle.")
@click.option("--min-peak", is_flag=True, help="By the angle that leaves the most headroom.")
@click.option("--true-peak", is_flag=True, help="With --min-peak, count peaks between samples too.")
@click.option("--random", is_flag=True, help="By a uniform random angle, a new one for each file.")
@options.seed
@options.as_float
@options.plot
@options.as_json
@options.force
@losses.option
def rotate(
    source: Path,
    target: Path,
    degrees: float | None,
    min_peak: bool,
    true_peak: bool,
    random: bool,
    seed: int | None,
    as_float: bool,
    plot: Path | None,
    as_json: bool,
    force: bool,
) -> None:
    """Shift every frequency's phase by one angle.

    If IN is a folder, each audio file under it goes to the same place under OUT. A file that cannot
    be read is then named and passed over, and the exit status is 1.
    """
    if (degrees is not None) + min_peak + random != 1:
        raise click.UsageError("give one of --degrees, --min-peak and --random")
    if true_peak and not min_peak:
        raise click.UsageError("--true-peak is for --min-peak")
    if plot and source.is_dir():
        raise click.UsageError("--plot draws one file, but IN is a folder")
    rng = np.random.default_rng(seed)

    def rotate_file(path: Path, destination: Path, outputs: Outputs) -> Rotated:
        # Drawn first, so that a file that fails does not change the angles of the others.
        angle = rng.uniform(-180, 180) if degrees is None else degrees
        original, before = files.Source.of(path), Meter()
        result, rate = Result.of(original, destination, as_float), original.encoding.rate
        blocks = _replayed(original)
        if min_peak:
            search = search_peaks(blocks("Searching"), rate, true_peak=true_peak)
            angle = math.degrees(search.best_angle())
        theta = math.radians(angle)
        after, gain = outputs.stream(
            result, lambda: rotated(before.watch(blocks("Rotating")), theta, rate)
        )
        if plot:
            from phasefast._cli import plots
            from phasefast._cli.sketch import Sketch

            sketch = Sketch.of(blocks("Drawing"), before.length, theta, rate)
            plots.save(plots.rotation(sketch, angle, rate), plot, outputs)
        figures = Rotated(
            input=str(path),
            output=str(destination),
            degrees=angle,
            peak_before_db=decibels(before.peak),
            peak_after_db=decibels(gain * after.peak),
            gain_db=decibels(gain),
        )
        if true_peak:
            figures["true_peak_before_db"] = decibels(search.peak_at(0))
            figures["true_peak_after_db"] = decibels(gain * search.peak_at(theta))
        return figures

    jobs = _jobs(source, target, as_float)
    # Refuse before any file is written. A file may be replaced by its own result, and by no other.
    moved = {path: to for path, to in jobs.items() if identity(path) != identity(to)}
    check_free([*moved.values(), plot], True, jobs)
    check_free([*jobs.values(), plot], force)
    done = []
    for path, destination in progress(jobs.items(), "Rotating"):
        try:
            with Outputs([destination, plot], force) as outputs:
                result = rotate_file(path, destination, outputs)
            done.append(result)
        except click.ClickException as error:
            if not source.is_dir():
                raise
            error.show()
    line = "{output}: {degrees:.1f} degrees, peak {peak_before_db:.2f} to {peak_after_db:.2f} dBFS"
    if true_peak:
        line += ", true peak {true_peak_before_db:.2f} to {true_peak_after_db:.2f} dBTP"
    report({"files": done}, map(line.format_map, done), as_json)
    if len(done) < len(jobs):
        raise click.ClickException(f"{len(jobs) - len(done)} of {len(jobs)} files were not rotated")


def _replayed(source: files.Source) -> Callable[[str], Iterable[Array]]:
    """`source.blocks`, which after the first whole pass takes a short file from memory."""
    encoding, whole = source.encoding, list[Array]()
    most = _HELD_BYTES / (encoding.channels * np.dtype(encoding.dtype).itemsize)

    def blocks(title: str) -> Iterator[Array]:
        held: list[Array] = []
        count = 0
        for block in source.blocks(title):
            count += block.shape[1]
            held.append(block)
            if max(count, source.header.length) > most:
                held.clear()
            yield block
        whole.extend(held)

    return lambda title: whole or blocks(title)


def _jobs(source: Path, target: Path, as_float: bool) -> dict[Path, Path]:
    if not source.is_dir():
        named = target / output_name(Path(source.name), as_float) if target.is_dir() else target
        return {source: named}
    inside = source.resolve() in target.resolve().parents  # then OUT holds an earlier run's files
    return {
        path: target / output_name(path.relative_to(source), as_float)
        for path in files.find(source)
        if not (inside and target.resolve() in path.resolve().parents)
    }
