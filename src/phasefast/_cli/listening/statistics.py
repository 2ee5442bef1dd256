"""What the answers say. A figure that the data do not define is NaN."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from scipy import stats

from phasefast._cli.listening.results import Session

CHANCE = 0.5


@dataclass(frozen=True)
class Accuracy:
    """Over listeners: each one's share of right answers is one observation."""

    right: int
    answers: int
    scores: list[float]
    mean: float
    median: float
    deviation: float  #: the sample standard deviation
    t: float  #: of a two-sided, one-sample test against chance
    p: float

    @staticmethod
    def of(sessions: Sequence[Session], category: str | None = None) -> Accuracy:
        marks = [[t.right for t in s.trials if category in (None, t.category)] for s in sessions]
        scores = [sum(own) / len(own) for own in marks if own]
        deviation = float(np.std(scores, ddof=1)) if len(scores) > 1 else np.nan
        t, p = stats.ttest_1samp(scores, CHANCE) if len(set(scores)) > 1 else (np.nan, np.nan)
        return Accuracy(
            right=sum(map(sum, marks)),
            answers=sum(map(len, marks)),
            scores=scores,
            mean=float(np.mean(scores)),
            median=float(np.median(scores)),
            deviation=deviation,
            t=float(t),
            p=float(p),
        )


@dataclass(frozen=True)
class Posterior:
    """Of the chance of a right answer, from a flat prior: Beta(alpha, beta)."""

    alpha: int
    beta: int
    mean: float
    interval: tuple[float, float]  #: the central 95%

    @staticmethod
    def of(accuracy: Accuracy) -> Posterior:
        alpha, beta = 1 + accuracy.right, 1 + accuracy.answers - accuracy.right
        low, high = stats.beta.interval(0.95, alpha, beta)
        return Posterior(alpha, beta, alpha / (alpha + beta), (float(low), float(high)))


@dataclass(frozen=True)
class Trend:
    """A least-squares line through the accuracy at each place in the order heard, from 1."""

    scores: list[float]
    slope: float
    intercept: float
    p: float

    @staticmethod
    def of(sessions: Sequence[Session]) -> Trend:
        scores = [
            float(np.mean([trial.right for trial in place if trial]))
            for place in zip_longest(*(session.trials for session in sessions))
        ]
        if len(set(scores)) == 1:
            return Trend(scores, 0.0 if len(scores) > 1 else np.nan, scores[0], np.nan)
        line = stats.linregress(np.arange(1, len(scores) + 1), scores)
        p = float(line.pvalue) if len(scores) > 2 else np.nan
        return Trend(scores, float(line.slope), float(line.intercept), p)


@dataclass(frozen=True)
class Summary:
    listeners: list[str]  #: in the order of `overall.scores`
    overall: Accuracy
    categories: dict[str, Accuracy]
    posterior: Posterior
    trend: Trend

    @staticmethod
    def of(sessions: Sequence[Session]) -> Summary:
        overall = Accuracy.of(sessions)
        categories = sorted({trial.category for session in sessions for trial in session.trials})
        return Summary(
            [session.listener for session in sessions],
            overall,
            {category: Accuracy.of(sessions, category) for category in categories},
            Posterior.of(overall),
            Trend.of(sessions),
        )
