"""`phasefast declick`: find clicks, or be told where they are, and restore the samples there."""

import math
from pathlib import Path

import click
import numpy as np

import phasefast as pf
from phasefast._cli import files, losses, options
from phasefast._cli.outputs import Outputs, check_free
from phasefast._cli.results import Result
from phasefast._cli.terminal import counter, report
from phasefast._phase.clicks import LEAST_THRESHOLD, THRESHOLD
from phasefast._phase.declick import N_ITER
from phasefast._runtime.arrays import Array
from phasefast._runtime.units import decibels, window_length
from phasefast._transform.framing import FramingOptions

_LONGEST_GAP_SECONDS = 0.25


@click.command()
@options.source
@options.target
@click.option(
    "--at",
    "spans",
    metavar="START END",
    type=options.Number(0),
    nargs=2,
    multiple=True,
    help="Restore this span, in seconds, and search for no others. It can be repeated.",
)
@click.option(
    "--threshold",
    type=options.Number(LEAST_THRESHOLD),
    default=THRESHOLD,
    show_default=True,
    help="How far a lone click stands out. A lower one finds fainter clicks, and more false ones.",
)
@options.as_float
@options.plot
@options.as_json
@options.force
@losses.option
def declick(
    source: Path,
    target: Path,
    spans: tuple[tuple[float, float], ...],
    threshold: float,
    as_float: bool,
    plot: Path | None,
    as_json: bool,
    force: bool,
) -> None:
    """Restore the samples under clicks, and no others."""
    audio = files.read(source)
    result = Result.of(audio.source, target, as_float)
    samples = audio.samples

    check_free([plot], force, [source])
    with Outputs([target, plot], force) as outputs:
        framing: FramingOptions = {}
        if spans:
            damaged = _marked(spans, audio)
            longest = max(end - start for start, end in spans)
            framing["n_fft"] = window_length(max(0.046, 3 * longest), audio.rate)
        else:
            damaged = pf.find_clicks(samples, audio.rate, threshold=threshold)
        with counter("Restoring", N_ITER) as callback:
            restored = pf.declick(samples, damaged, callback=callback, **framing)
        gain = outputs.audio([result], [restored])
        changed = (restored != samples).any(0)
        clicks = np.flatnonzero(np.diff(changed, prepend=False, append=False)).reshape(-1, 2)
        if plot:
            from phasefast._cli import plots

            plots.save(plots.repairs(samples, restored, clicks, audio.rate), plot, outputs)
    figures = {
        "output": str(target),
        "clicks": (clicks / audio.rate).tolist(),
        "gain_db": decibels(gain),
    }
    summary = f"{target}: {len(clicks)} click(s) restored, {changed.mean():.3%} of the samples"
    report(figures, [summary], as_json)


def _marked(spans: tuple[tuple[float, float], ...], audio: files.Audio) -> Array:
    marked = np.zeros(audio.samples.shape[1], bool)
    seconds = len(marked) / audio.rate
    for start, end in spans:
        if start >= seconds:
            raise click.ClickException(f"--at {start:g}: {audio.path} lasts only {seconds:g} s")
        if not 0 < end - start <= _LONGEST_GAP_SECONDS:
            raise click.ClickException(
                f"--at {start:g} {end:g}: END must be after START, "
                f"by at most {_LONGEST_GAP_SECONDS} s"
            )
        marked[math.floor(start * audio.rate) : math.ceil(end * audio.rate)] = True
    if marked.all():
        raise click.ClickException(f"--at covers all of {audio.path}")
    return marked
