"""`phasefast stretch`: change a recording's speed or its pitch, in constant memory."""

from dataclasses import replace
from pathlib import Path

import click

import phasefast as pf
from phasefast._cli import files, losses, options
from phasefast._cli.outputs import Outputs
from phasefast._cli.results import Result
from phasefast._cli.terminal import report
from phasefast._runtime.units import decibels
from phasefast._stretching.settings import RATES, STEPS


@click.command()
@options.source
@options.target
@click.option("--rate", type=options.Number(*RATES), help="The speed: 2 is twice as fast.")
@click.option(
    "--duration",
    metavar="SECONDS",
    type=options.Number(0, min_open=True),
    help="The length to give it, instead of a rate.",
)
@click.option("--semitones", type=options.Number(*STEPS), help="Raise the pitch by this many.")
@click.option("--keep-formants", is_flag=True, help="Keep the timbre of a voice whose pitch moves.")
@options.as_float
@options.as_json
@options.force
@losses.option
def stretch(
    source: Path,
    target: Path,
    rate: float | None,
    duration: float | None,
    semitones: float | None,
    keep_formants: bool,
    as_float: bool,
    as_json: bool,
    force: bool,
) -> None:
    """Change the speed without the pitch, the pitch without the speed, or both.

    IN is streamed, so it can have any length. Markers, loops and chapters move with the audio.
    """
    if rate is not None and duration is not None:
        raise click.UsageError("pass --rate or --duration, and not both")
    if rate is None and duration is None and semitones is None:
        raise click.UsageError("pass --rate, --duration or --semitones")
    given = files.Source.of(source)
    result, encoding = Result.of(given, target, as_float), given.encoding
    with Outputs([target], force) as outputs:
        rate = _rate_for(duration, given) if duration else rate or 1.0
        stream = pf.stream.TimeStretcher(
            rate,
            encoding.rate,
            n_steps=semitones or 0,
            preserve_formants=keep_formants,
            channels=encoding.channels,
            dtype=encoding.dtype,
        )
        written, gain = outputs.stream(
            replace(result, time_scale=1 / rate),
            lambda: stream.process_all(given.blocks("Stretching")),
        )
    seconds = written.length / encoding.rate
    figures = {
        "output": str(target),
        "rate": rate,
        "semitones": semitones or 0.0,
        "seconds": seconds,
        "gain_db": decibels(gain),
    }
    report(figures, [f"{target}: {seconds:.3f} s, at {rate:.4g} times the speed"], as_json)


def _rate_for(duration: float, source: files.Source) -> float:
    """The samples are counted, since a header may not state them, or may count padding too."""
    length = sum(block.shape[1] for block in source.blocks("Measuring"))
    seconds, (slowest, fastest) = length / source.encoding.rate, RATES
    if not slowest <= seconds / duration <= fastest:
        raise click.ClickException(
            f"{source.path} lasts {seconds:g} s, so --duration must be from {seconds / fastest:g} "
            f"to {seconds / slowest:g}, but is {duration:g}"
        )
    return min(max(length / max(round(duration * source.encoding.rate), 1), slowest), fastest)
