"""`phasefast listen-report`: the statistics of a listening test."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from phasefast._cli import folders, options
from phasefast._cli.outputs import Outputs
from phasefast._cli.terminal import report

if TYPE_CHECKING:
    from phasefast._cli.listening.statistics import Summary


@click.command("listen-report")
@click.argument("paths", metavar="RESULTS...", nargs=-1, required=True, type=options.PATH)
@options.plot
@options.as_json
@options.force
def listen_report(paths: tuple[Path, ...], plot: Path | None, as_json: bool, force: bool) -> None:
    """Score the results of a listening test.

    RESULTS are the files that listeners saved, or folders of them.
    """
    from phasefast._cli.listening.results import read_sessions

    sessions = read_sessions(
        file for path in paths for file in folders.find(path, [".json"], ".json")
    )

    from phasefast._cli.listening.statistics import Summary

    summary = Summary.of(sessions)
    if plot:
        from phasefast._cli import plots
        from phasefast._cli.listening.chart import chart

        with Outputs([plot], force) as outputs:
            plots.save(chart(summary), plot, outputs)
    report(asdict(summary), _lines(summary), as_json)


def _lines(summary: Summary) -> Iterator[str]:
    overall, posterior, trend = summary.overall, summary.posterior, summary.trend
    yield f"{len(summary.listeners)} listener(s), {overall.right} right of {overall.answers}\n"
    titles = ("Answers", "Mean", "Median", "SD", "t", "p")
    yield "".join(f"{title:>9}" for title in titles) + "  Category"
    for name, group in [*summary.categories.items(), ("overall", overall)]:
        cells = [
            str(group.answers),
            *(_figure(share, ".2%") for share in (group.mean, group.median, group.deviation)),
            *(_figure(value, ".3f") for value in (group.t, group.p)),
        ]
        shown = name if name.isprintable() else repr(name)  # it came from someone else's file
        yield "".join(f"{cell:>9}" for cell in cells) + f"  {shown}"
    low, high = posterior.interval
    yield (
        f"\nChance of a right answer: Beta({posterior.alpha}, {posterior.beta}), "
        f"mean {posterior.mean:.3f}, 95% interval {low:.3f} to {high:.3f}"
    )
    yield f"Trend: {_figure(trend.slope, '+.4f')} a trial, p = {_figure(trend.p, '.3f')}"


def _figure(value: float, layout: str) -> str:
    return "n/a" if math.isnan(value) else format(value, layout)
