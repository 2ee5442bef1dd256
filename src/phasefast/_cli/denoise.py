"""`phasefast denoise`: take steady noise out of a recording, in constant memory."""

import math
from pathlib import Path

import click

import phasefast as pf
from phasefast._cli import files, losses, options
from phasefast._cli.meter import Meter
from phasefast._cli.outputs import Outputs
from phasefast._cli.results import Result
from phasefast._cli.terminal import report
from phasefast._runtime.arrays import Array
from phasefast._runtime.units import decibels
from phasefast.stream._denoiser import LIMIT_DB


@click.command()
@options.source
@options.target
@click.option(
    "--limit",
    metavar="DB",
    type=options.Number(0),
    default=LIMIT_DB,
    show_default=True,
    help="Lower any frequency by at most this much.",
)
@click.option("--noise", metavar="FILE", type=options.PATH, help="A sample of the noise by itself.")
@options.as_float
@options.as_json
@options.force
@losses.option
def denoise(
    source: Path,
    target: Path,
    limit: float,
    noise: Path | None,
    as_float: bool,
    as_json: bool,
    force: bool,
) -> None:
    """Take steady background noise out of a recording.

    IN is streamed, so it can have any length. Only what is clearly noise is lowered, unless --noise
    shows what that is.
    """
    noisy = files.Source.of(source)
    result = Result.of(noisy, target, as_float)
    encoding, before = noisy.encoding, Meter()
    stream = pf.stream.Denoiser(
        encoding.rate,
        limit_db=limit,
        noise=_sample(noise, noisy) if noise else None,
        look_ahead=True,
        channels=encoding.channels,
        dtype=encoding.dtype,
    )
    with Outputs([target], force, [noise] if noise else []) as outputs:
        after, gain = outputs.stream(
            result, lambda: stream.process_all(before.watch(noisy.blocks("Denoising")))
        )
    change = decibels(gain * math.sqrt(after.energy / before.energy)) if before.energy else 0.0
    figures = {"output": str(target), "level_change_db": change, "gain_db": decibels(gain)}
    report(figures, [f"{target}: the level changed by {change:.1f} dB"], as_json)


def _sample(path: Path, noisy: files.Source) -> Array:
    noise, rate = files.read(path), noisy.encoding.rate
    if noise.rate != rate:
        raise click.ClickException(
            f"{path} is at {noise.rate} Hz, but {noisy.path} is at {rate} Hz"
        )
    return noise.samples
