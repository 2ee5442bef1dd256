"""What MISI does to each frame. X is the mixture, V the targets, and Y and Z the sources."""

from typing import NamedTuple

import numpy as np

from phasefast._runtime.arrays import Array
from phasefast.reference._appraisal import Verdict
from phasefast.reference._elementwise import power_shares, ramp, ratio, with_magnitude
from phasefast.reference._mixing import Observed, mix, wiener_filter, with_rest

OVERSHOOT = 1.3
#: How much a weak source gives way for each unit of doubt, in the iterations and in the output.
CAUTION, LAST_CAUTION = 0.5, 1.5
#: Beside a residual, the output is hedged from the first doubt, and in full from the second.
DOUBTS = (0.005, 0.05)
#: The weight of what a mask's magnitudes are still missed by, against how far the sources moved.
MISS_WEIGHT = 1000
#: The weight of the residual's power against the sources' in a bin.
REST_WEIGHT = 30
#: The most that a live source is drawn to the mixture in a step, so that its phases do not drift.
ANCHOR = 0.1
#: Estimates sum to the mixture if they miss it by less than this share of its energy.
SETTLED = 1e-10


def own_output(seen: Observed) -> Array:
    """The given sources as their estimator left them."""
    if seen.estimates is not None:
        return seen.estimates[: seen.given]
    return with_magnitude(seen.X, seen.V[: seen.given])


def mixed(Y: Array, seen: Observed) -> Array:
    """From the given sources to all, with the mixing error shared equally or left to a residual."""
    return with_rest(Y, seen.X) if seen.residual else mix(Y, seen.X, 1 / len(Y))


def start(seen: Observed, classic: bool, Y: Array | None = None) -> Array:
    """From `Y`, the given sources, or else from the estimator's."""
    if classic or seen.residual:
        return mixed(own_output(seen) if Y is None else Y, seen)
    return wiener_filter(seen.X, seen.V, seen.estimates if Y is None else Y)


def step(Z: Array, seen: Observed, classic: bool, verdict: Verdict, anchor: float = 0) -> Array:
    """From the spectra of waveforms that sum to the mixture, to better ones that sum to X."""
    Z, V = Z[: seen.given], seen.V[: seen.given]
    if classic:
        return mixed(with_magnitude(Z, V), seen)
    fit = _Fit.of(Z, seen)
    aim = fit.V if seen.residual else fit.aim(CAUTION)
    Y = Z * np.minimum(OVERSHOOT * ratio(aim, fit.A) + (1 - OVERSHOOT), OVERSHOOT)
    if seen.residual:
        boosts = verdict.boosts
        Y += _draw(seen.X - (Y * boosts).sum(0), fit.V * boosts, fit.scale, anchor) / boosts
    return mixed(Y, seen)


def last_step(Z: Array, seen: Observed, classic: bool, verdict: Verdict) -> Array:
    """The step whose result is the output."""
    if classic:
        return step(Z, seen, classic, verdict)
    Z, V, own = Z[: seen.given], seen.V[: seen.given], own_output(seen)
    fit = _Fit.of(Z, seen)
    hedged = Z * np.minimum(ratio(fit.aim(LAST_CAUTION), fit.A), 1)
    if seen.residual:
        boosts = verdict.boosts
        shares = power_shares(Observed.of(seen.X, V * boosts, residual=True).V)[:-1]
        hedged += shares * (seen.X - (hedged * boosts).sum(0)) / boosts
        Y = with_magnitude(Z, V)
        Y += ramp(fit.doubt, *DOUBTS) * (hedged - Y)
    else:
        Y, own = mix(hedged, seen.X, power_shares(V)), mix(own, seen.X, power_shares(np.sqrt(V)))
    missed = MISS_WEIGHT * fit.missed
    moved = _frame_sum(np.abs((Z - own) * fit.scale) ** 2)
    Y += verdict.like_a_mask * (1 - ratio(moved, missed + moved)) * (own - Y)
    return with_rest(Y, seen.X) if seen.residual else Y


class _Fit(NamedTuple):
    """How near the magnitudes A of the given sources are to their targets, both times `scale`."""

    A: Array
    V: Array
    scale: Array
    missed: Array
    doubt: Array

    @staticmethod
    def of(Z: Array, seen: Observed) -> _Fit:
        A = np.abs(Z)
        peak = np.maximum(A.max(0), seen.V.sum(0)).max(-1, keepdims=True)
        scale = ratio(1, peak)
        A, V = A * scale, seen.V[: seen.given] * scale
        missed = _frame_sum((A - V) ** 2)
        return _Fit(A, V, scale, missed, np.sqrt(ratio(missed, _frame_sum(A**2 + V**2))))

    def aim(self, caution: float) -> Array:
        """V where the targets can be met, and otherwise less for the weaker sources."""
        return ratio(self.V**2, self.V + caution * self.doubt * self.V.sum(0))


def _draw(rest: Array, V: Array, scale: Array, anchor: float) -> Array:
    """Sources take back a share of what they leave where that is small beside them, since it is
    then more likely their phases' error than a residual."""
    against = REST_WEIGHT * np.abs(rest * scale) ** 2
    power = (V**2).sum(0)
    cross_terms = np.maximum(V.sum(0) ** 2 - power, 0)
    share = np.maximum(
        ratio(cross_terms, cross_terms + against.mean(-1, keepdims=True)),
        anchor * ratio(power, power + against),
    )
    taken: Array = rest * share / len(V)
    return taken


def is_settled(seen: Observed) -> Array:
    """For each frame, whether complex estimates sum to the mixture already."""
    if seen.estimates is None:
        return np.zeros_like(seen.X[..., :1], bool)
    scale = ratio(1, seen.V.sum(0).max(-1, keepdims=True))
    error, energy = (
        (np.abs(z * scale) ** 2).sum(-1, keepdims=True)
        for z in (seen.X - seen.estimates.sum(0), seen.X)
    )
    settled: Array = (error < SETTLED * energy) | seen.residual
    return settled


def _frame_sum(values: Array) -> Array:
    total: Array = values.sum(0).sum(-1, keepdims=True)
    return total
