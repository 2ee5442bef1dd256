"""The picture of a test's results."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy import stats

from phasefast._cli.listening.statistics import CHANCE, Summary
from phasefast._cli.plots import AFTER, BEFORE, MARK, literal, panels


def chart(summary: Summary) -> Figure:
    figure, (categories, listeners, belief, trend) = panels(2, 2, height=3.4)
    whole_range = (-0.03, 1.03)

    groups = [*summary.categories.items(), ("overall", summary.overall)]
    for place, (_, group) in enumerate(groups):
        spread = np.linspace(-0.25, 0.25, len(group.scores) + 2)[1:-1]
        categories.plot(place + spread, group.scores, ".", color=AFTER)
        categories.hlines(group.mean, place - 0.33, place + 0.33, MARK)
    labels = [literal(name) for name, _ in groups]
    categories.set_xticks(range(len(groups)), labels, rotation=0 if len(groups) < 6 else 90)
    categories.set(title="Each listener, and the mean", ylabel="Accuracy", ylim=whole_range)

    listeners.hist(summary.overall.scores, np.linspace(-0.025, 1.025, 22).tolist(), color=AFTER)
    listeners.set(title="Listeners by accuracy", xlabel="Accuracy", ylabel="Listeners")
    listeners.yaxis.set_major_locator(MaxNLocator(integer=True))

    posterior = summary.posterior
    q, inside = np.linspace(0, 1, 2001), np.linspace(*posterior.interval, 200)
    belief.plot(q, stats.beta.pdf(q, posterior.alpha, posterior.beta), color=AFTER)
    density = stats.beta.pdf(inside, posterior.alpha, posterior.beta)
    belief.fill_between(inside, density, color=AFTER, alpha=0.3)
    title = "Posterior: 95% from {:.3f} to {:.3f}".format(*posterior.interval)
    belief.set(title=title, xlabel="Chance of a right answer", ylabel="Density")

    places = np.arange(1, len(summary.trend.scores) + 1)
    trend.plot(places, summary.trend.scores, "o", color=AFTER, markersize=4)
    trend.plot(places, summary.trend.intercept + summary.trend.slope * places, color=MARK)
    trend.set(title="Over the trials", xlabel="Trial", ylabel="Accuracy", ylim=whole_range)
    trend.xaxis.set_major_locator(MaxNLocator(integer=True))

    for line in (categories.axhline, listeners.axvline, belief.axvline, trend.axhline):
        line(CHANCE, color=BEFORE, linestyle="--", linewidth=1)
    return figure
