"""The speed report's chart."""

from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator
from timings import DEFAULT, GOALS, Race


def draw(by_call: dict[str, list[Race]], path: Path) -> None:
    """A row for each call with a goal: every case on the left, and each variant's mean beside."""
    raced = {call: [r for r in by_call.get(call, []) if r.peer] for call in GOALS}
    raced = {call: races for call, races in raced.items() if races}
    figure = Figure(figsize=(10, 1.5 + 0.3 * len(raced)), layout="constrained")
    cases, means = figure.subplots(1, 2, sharex=True, sharey=True)
    rows = range(len(raced))

    def mean_ratios(variant: str) -> list[float]:
        return [
            geometric_mean(r.ratio(r.peer, variant) for r in races if not r.fresh)
            for races in raced.values()
        ]

    for fresh, label, colour in ((False, "a case of the grid", "C0"), (True, "a fresh size", "C1")):
        points = [
            (race.ratio(race.peer), row + 0.3 * fresh - 0.1)
            for row, races in enumerate(raced.values())
            for race in races
            if race.fresh == fresh
        ]
        cases.plot([x for x, _ in points], [y for _, y in points], ".", c=colour, alpha=0.5)
        cases.lines[-1].set_label(label)
    cases.plot(mean_ratios(DEFAULT), rows, "kD", fillstyle="none", label="the grid's mean")
    cases.plot([GOALS[call][0] for call in raced], rows, "|", c="C3", ms=14, label="its goal")
    cases.set(title="Each case", yticks=rows, yticklabels=raced, xscale="log")
    cases.invert_yaxis()

    timed = dict.fromkeys(name for races in raced.values() for name in races[0].ours)
    variants = [name for name in timed if name != "float64"]
    for variant, marker in zip(variants, "Dos^v", strict=False):
        means.plot(mean_ratios(variant), rows, marker, fillstyle="none", label=variant)
    means.set(title="The mean, by instruction set and threads")

    for axes in cases, means:
        axes.axvline(1, color="0.3", linewidth=1)
        axes.grid(color="0.9")
        axes.set_xlabel("times as fast as the fastest peer")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
        axes.minorticks_off()
        axes.legend(loc="upper right", fontsize="small")
    figure.savefig(path)
