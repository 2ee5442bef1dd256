"""`phasefast info`: the build and the machine, or what audio files hold."""

import math
from pathlib import Path

import click
import soundfile

import phasefast as pf
from phasefast import _core
from phasefast._cli import files, options
from phasefast._cli.terminal import progress, report, say
from phasefast._runtime.units import peak_db, rms_db

_LINES = (
    "{file}: {container} {subtype}, {sample_rate} Hz, {channels} channel(s), {seconds:.3f} s\n"
    "  RMS {rms_db:.2f} dBFS, peak {peak_db:.2f} dBFS, "
    "or {min_peak_db:.2f} when rotated by {min_peak_degrees:.1f} degrees"
)


@click.command()
@click.argument("paths", metavar="[FILE]...", nargs=-1, type=options.PATH)
@options.as_json
def info(paths: tuple[Path, ...], as_json: bool) -> None:
    """Describe audio files, or with none this installation."""
    if not paths:
        return _installation(as_json)
    found, described = [file for path in paths for file in files.find(path)], []
    for path in progress(found, "Reading"):
        try:
            described.append(_describe(files.read(path)))
        except click.ClickException as error:
            error.show()
    report({"files": described}, map(_LINES.format_map, described), as_json)
    if len(described) < len(found):
        raise click.exceptions.Exit(1)


def _describe(audio: files.Audio) -> dict[str, object]:
    samples = audio.samples
    theta = pf.min_peak_angle(samples, axis=1)
    return {
        "file": str(audio.path),
        "container": audio.encoding.container,
        "subtype": audio.encoding.subtype,
        "sample_rate": audio.rate,
        "channels": len(samples),
        "samples": samples.shape[1],
        "seconds": samples.shape[1] / audio.rate,
        "rms_db": rms_db(samples),
        "peak_db": peak_db(samples),
        "min_peak_db": peak_db(pf.rotate(samples, theta, axis=1)),
        "min_peak_degrees": math.degrees(theta),
    }


def _installation(as_json: bool) -> None:
    if as_json:
        figures = {
            "version": pf.__version__,
            "compiler": _core.compiler,
            "instruction_set": _core.instruction_set,
            "instruction_sets": _core.available(),
            "threads": pf.get_num_threads(),
            "libsndfile": soundfile.__libsndfile_version__,
        }
        report(figures, [], as_json)
    else:
        pf.show_config()
        say(f"libsndfile {soundfile.__libsndfile_version__}")
