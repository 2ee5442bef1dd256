"""`phasefast info`: the build and the machine, or what audio files hold."""

import math
from pathlib import Path

import click
import soundfile

import phasefast as pf
from phasefast import _core
from phasefast._cli import files, losses, options
from phasefast._cli.meter import Meter
from phasefast._cli.peaks import search_peaks
from phasefast._cli.terminal import progress, report, say
from phasefast._runtime.units import decibels

_LINES = (
    "{file}: {container} {subtype}, {sample_rate} Hz, {channels} channel(s), {seconds:.3f} s\n"
    "  RMS {rms_db:.2f} dBFS, peak {peak_db:.2f} dBFS, "
    "or {min_peak_db:.2f} when rotated by {min_peak_degrees:.1f} degrees"
)


@click.command()
@click.argument("paths", metavar="[FILE]...", nargs=-1, type=options.PATH)
@options.as_json
@losses.option
def info(paths: tuple[Path, ...], as_json: bool) -> None:
    """Describe audio files, or with none this installation."""
    if not paths:
        return _installation(as_json)
    found, described = [file for path in paths for file in files.find(path)], []
    for path in progress(found, "Reading"):
        try:
            described.append(_describe(files.Source.of(path)))
        except click.ClickException as error:
            error.show()
    report({"files": described}, map(_LINES.format_map, described), as_json)
    if len(described) < len(found):
        raise click.exceptions.Exit(1)


def _describe(source: files.Source) -> dict[str, object]:
    meter, encoding = Meter(), source.encoding
    search = search_peaks(meter.watch(source.blocks()), encoding.rate)
    theta = search.best_angle()
    return {
        "file": str(source.path),
        "container": encoding.container,
        "subtype": encoding.subtype,
        "sample_rate": encoding.rate,
        "channels": encoding.channels,
        "samples": meter.length,
        "seconds": meter.length / encoding.rate,
        "rms_db": decibels(meter.rms),
        "peak_db": decibels(meter.peak),
        "min_peak_db": decibels(search.peak_at(theta) if theta else meter.peak),
        "min_peak_degrees": math.degrees(theta),
    }


def _installation(as_json: bool) -> None:
    import av

    if as_json:
        figures = {
            "version": pf.__version__,
            "compiler": _core.compiler,
            "instruction_set": _core.instruction_set,
            "instruction_sets": _core.available(),
            "threads": pf.get_num_threads(),
            "libsndfile": soundfile.__libsndfile_version__,
            "ffmpeg": av.ffmpeg_version_info,
        }
        report(figures, [], as_json)
    else:
        pf.show_config()
        say(f"libsndfile {soundfile.__libsndfile_version__}, FFmpeg {av.ffmpeg_version_info}")
