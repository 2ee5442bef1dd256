"""Prints and plots each separator's quality against its time and its latency, on one thread.

Quality is the gain in SI-SDR over the Wiener filter, and time is for a second of audio. They are
the mean and the geometric mean over the sets that FOLDERS hold (see quality.py).
"""

import statistics
import timeit
from pathlib import Path

import click
from methods import CHOICES, Method
from protocol import KINDS, MixtureSet
from report import print_table, signed
from scoring import load_sets, problems, scores, takes_recordings

import phasefast as pf


def milliseconds_per_second(method: Method, mixtures: MixtureSet) -> float:
    stems, V = next(problems(mixtures, "noisy", 0))
    x = stems.sum(0)
    times = timeit.repeat(lambda: method.separate(x, V, **mixtures.framing), number=1, repeat=5)
    return 1000 * min(times) * mixtures.rate / len(x)


def latency(method: Method) -> str:
    if method.lookahead is None:
        return "whole signal"
    return f"window + {method.lookahead} hop" if method.lookahead else "window"


def plot(gains: dict[str, dict[str, float]], times: dict[str, float], path: Path) -> None:
    """A panel for each kind of magnitude. Colour shows the method, and shape its latency."""
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.ticker import FormatStrFormatter, LogLocator

    latencies = sorted({latency(method) for method in CHOICES.values()}, reverse=True)
    shapes = dict(zip(latencies, "Dos^v", strict=False))
    figure = Figure(figsize=(9, 3.9), layout="constrained")
    for axes, kind in zip(figure.subplots(1, len(KINDS), sharex=True), KINDS, strict=True):
        axes.axhline(0, color="0.7", linewidth=1, zorder=0)
        for name, method in CHOICES.items():
            axes.scatter(
                times[name], gains[kind][name], 60, marker=shapes[latency(method)], label=name
            )
        axes.set(title=f"{kind} magnitudes", xscale="log", xlabel="ms per second of audio")
        axes.set_ylim(min(axes.get_ylim()[0], -1), max(axes.get_ylim()[1], 1))
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
        axes.minorticks_off()
    figure.axes[0].set_ylabel("dB over the Wiener filter")
    keys = axes.get_legend_handles_labels()[0] + [
        Line2D(
            [],
            [],
            color="0.3",
            marker=shape,
            fillstyle="none",
            linestyle="",
            label=f"latency: {text}",
        )
        for text, shape in shapes.items()
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path)


@click.command(help=__doc__)
@takes_recordings
@click.option(
    "--plot", "path", type=click.Path(dir_okay=False, path_type=Path), help="An image to write."
)
def main(folders: tuple[Path, ...], later: float, seed: int, path: Path | None) -> None:
    pf.set_num_threads(1)
    sets = load_sets(folders, later)
    gains = {}
    for kind in KINDS:
        by_set = [scores(CHOICES, mixtures, kind, seed) for mixtures in sets]
        gains[kind] = {
            name: statistics.mean(found[name] - found["Wiener"] for found in by_set)
            for name in CHOICES
        }
    times = {
        name: statistics.geometric_mean(milliseconds_per_second(method, each) for each in sets)
        for name, method in CHOICES.items()
    }
    print_table(
        f"dB over the Wiener filter, on {', '.join(mixtures.name for mixtures in sets)}",
        ["Method", *KINDS, "ms per second", "Latency"],
        (
            [
                name,
                *(signed(gains[kind][name]) for kind in KINDS),
                f"{times[name]:.2f}",
                latency(method),
            ]
            for name, method in CHOICES.items()
        ),
    )
    if path:
        plot(gains, times, path)


if __name__ == "__main__":
    main()
