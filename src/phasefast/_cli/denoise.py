"""`phasefast denoise`: take steady noise out of speech, in constant memory."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np

import phasefast as pf
from phasefast._cli import files, options
from phasefast._cli.outputs import Outputs, output_encoding, scaled, warn_of_gain
from phasefast._cli.terminal import progress, report
from phasefast._runtime.units import decibels, window_length
from phasefast._runtime.arrays import Array


@dataclass
class _Meter:
    """The range and the energy of the blocks that have passed through."""

    lowest: float = 0.0
    highest: float = 0.0
    energy: float = 0.0

    def watch(self, blocks: Iterator[Array]) -> Iterator[Array]:
        for block in blocks:
            self.lowest = float(block.min(initial=self.lowest))
            self.highest = float(block.max(initial=self.highest))
            self.energy += float(np.square(block, dtype=np.float64).sum())
            yield block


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
def denoise(
    source: Path, target: Path, limit: float | None, as_float: bool, as_json: bool, force: bool
) -> None:
    """Take steady background noise out of speech.

    IN is streamed, so it can have any length. Its first 0.1 s of sound is taken for noise.
    """
    noisy = files.Source.of(source)
    encoding = output_encoding(source, noisy.encoding, target, as_float)
    kept = 0.0 if limit is None else 10 ** (-limit / 20)
    before, after = _Meter(), _Meter()
    with Outputs([target], force) as outputs:
        cleaned = _cleaned(noisy, before.watch(noisy.blocks()), kept)
        outputs.blocks(target, after.watch(cleaned), encoding)
        # The peak is known only at the end. The few files that clipped are done again.
        if (gain := encoding.headroom(after.lowest, after.highest)) < 1:
            warn_of_gain(target, gain)
            again = _cleaned(noisy, noisy.blocks(), kept)
            outputs.blocks(target, (scaled(block, gain) for block in again), encoding)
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
        for block in progress(blocks, "Denoising", math.ceil(source.length / files.BLOCK)):
            yield stream.process(block)
        yield stream.flush()

    early = stream.latency
    for speech, noise in separated():
        yield (speech + kept * noise)[:, early:]
        early = max(early - speech.shape[1], 0)
