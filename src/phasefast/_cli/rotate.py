"""`phasefast rotate`: shift the phase of every frequency in a file by one angle."""

import math
from pathlib import Path
from typing import TypedDict

import click
import numpy as np

import phasefast as pf
from phasefast._cli import files, options
from phasefast._cli.outputs import Outputs, check_free, output_encoding, output_name
from phasefast._cli.terminal import progress, report
from phasefast._runtime.units import decibels, peak_db


class Rotated(TypedDict):
    input: str
    output: str
    degrees: float
    peak_before_db: float
    peak_after_db: float
    gain_db: float


@click.command()
@options.source
@options.target
@click.option("--degrees", metavar="D", type=options.Number(-1e6, 1e6), help="By this angle.")
@click.option("--min-peak", is_flag=True, help="By the angle that leaves the most headroom.")
@click.option("--random", is_flag=True, help="By a uniform random angle, a new one for each file.")
@options.seed
@options.as_float
@options.plot
@options.as_json
@options.force
def rotate(
    source: Path,
    target: Path,
    degrees: float | None,
    min_peak: bool,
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
    if plot and source.is_dir():
        raise click.UsageError("--plot draws one file, but IN is a folder")
    rng = np.random.default_rng(seed)

    def rotate_file(path: Path, destination: Path, outputs: Outputs) -> Rotated:
        # Drawn first, so that a file that fails does not change the angles of the others.
        angle = rng.uniform(-180, 180) if degrees is None else degrees
        audio = files.read(path)
        encoding = output_encoding(path, audio.encoding, destination, as_float)
        if min_peak:
            angle = math.degrees(pf.min_peak_angle(audio.samples, axis=1))
        turned = pf.rotate(audio.samples, math.radians(angle), axis=1)
        gain = outputs.audio([destination], [turned], [encoding])
        if plot:
            from phasefast._cli import plots

            plots.save(plots.rotation(audio.samples, turned, angle, audio.rate), plot, outputs)
        return Rotated(
            input=str(path),
            output=str(destination),
            degrees=angle,
            peak_before_db=peak_db(audio.samples),
            peak_after_db=peak_db(turned) + decibels(gain),
            gain_db=decibels(gain),
        )

    jobs = _jobs(source, target, as_float)
    check_free([*jobs.values(), plot], force)  # refuse before any file is written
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
    report({"files": done}, map(line.format_map, done), as_json)
    if len(done) < len(jobs):
        raise click.ClickException(f"{len(jobs) - len(done)} of {len(jobs)} files were not rotated")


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
