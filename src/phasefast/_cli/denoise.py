"""`phasefast denoise`: take steady noise out of speech, in constant memory."""

import math
from collections.abc import Iterator
from pathlib import Path

import click

import phasefast as pf
from phasefast._cli import files, losses, options
from phasefast._cli.meter import Meter
from phasefast._cli.outputs import Outputs
from phasefast._cli.results import Result
from phasefast._cli.terminal import report
from phasefast._runtime.arrays import Array
from phasefast._runtime.units import decibels, window_length


@click.command()
@options.source
@options.target
@click.option(
    "--limit",
    metavar="DB",
    type=options.Number(0),
    help="Lower the noise by at most this much, which sounds more natural.",
)
@options.as_float
@options.as_json
@options.force
@losses.option
def denoise(
    source: Path, target: Path, limit: float | None, as_float: bool, as_json: bool, force: bool
) -> None:
    """Take steady background noise out of speech.

    IN is streamed, so it can have any length. Its first 0.1 s of sound is taken for noise.
    """
    noisy = files.Source.of(source)
    result = Result.of(noisy, target, as_float)
    kept = 0.0 if limit is None else 10 ** (-limit / 20)
    before = Meter()
    with Outputs([target], force) as outputs:
        after, gain = outputs.stream(
            result, lambda: _cleaned(noisy, before.watch(noisy.blocks("Denoising")), kept)
        )
    change = decibels(gain * math.sqrt(after.energy / before.energy)) if before.energy else 0.0
    figures = {"output": str(target), "level_change_db": change, "gain_db": decibels(gain)}
    report(figures, [f"{target}: the level changed by {change:.1f} dB"], as_json)


def _cleaned(source: files.Source, blocks: Iterator[Array], kept: float) -> Iterator[Array]:
    """The speech and `kept` times the noise, lined up with the input."""
    encoding = source.encoding
    n_fft = window_length(0.032, encoding.rate)
    stream = pf.stream.Separator(
        pf.stream.NoiseTracker(encoding.rate, n_fft // 4),
        2,
        method="wiener",  # a mask's magnitudes leave phase recovery nothing to find
        channels=encoding.channels,
        dtype=encoding.dtype,
        n_fft=n_fft,
    )

    def separated() -> Iterator[Array]:
        for block in blocks:
            yield stream.process(block)
        yield stream.flush()

    early = stream.latency
    for speech, noise in separated():
        yield (speech + kept * noise)[:, early:]
        early = max(early - speech.shape[1], 0)
