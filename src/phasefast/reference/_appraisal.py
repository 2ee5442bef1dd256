"""What can be told of an estimator from its answers so far: its gain, and whether it is a mask."""

from typing import NamedTuple

import numpy as np

from phasefast._runtime.arrays import Array
from phasefast.reference._elementwise import ramp, ratio

#: The share of its weight that a frame keeps when another follows.
MEMORY = 1 - 1 / 1024
#: A gain is fitted between one over this and this, and is drawn towards 1 with the weight `RIDGE`.
MAX_GAIN, RIDGE = 8, 1e-3
#: Gains are applied from where they divide the misfit by the first, and in full from the second.
MISFIT_RATIOS, LEAST_MISFIT = (2, 4), 1e-3
#: Beside a residual a source is never raised, and is lowered from the first excess, in full from
#: the second. Less than that is the fit's own bias, from overlaps and errors.
EXCESSES = (1.5, 2)
#: Magnitudes stand out where they pass this many times the mixture's.
STANDING_OUT = 3
#: A mask has at most the first share of its magnitudes there, and true ones at least the second.
SHARES_OUT = (1e-4, 1e-3)
#: A whole signal is sampled in runs of this many frames.
RUN = 4


class Verdict(NamedTuple):
    """Each broadcasts to `(sources, ..., frames, bins)`."""

    gains: Array  #: to apply to the given sources
    boosts: Array  #: what would then raise a source that has a residual to the mixture's level
    like_a_mask: Array  #: from 0 to 1


NO_VERDICT = Verdict(*(np.array(value, np.float32) for value in (1, 1, 0)))


def appraise(X: Array, given: Array, residual: bool) -> Verdict:
    """The verdict on a whole signal, from a sample of its frames."""
    appraisal, verdict = Appraisal(residual, live=False), NO_VERDICT
    for t in sampled_frames(X.shape[-2]):
        verdict = appraisal.add(X[..., t, :], given[..., t, :])
    return verdict


def sampled_frames(frames: int) -> list[int]:
    """One run of frames in four, but from 2 to 128 runs if there are as many."""
    runs = -(-frames // RUN)
    step = max(min(runs // 2, 4), -(-runs // 128), 1)
    return [t for t in range(frames) if t // RUN % step == 0]


class Appraisal:
    """Its state is means over the frames, each scaled to a peak of 1 and weighted by its square."""

    def __init__(self, residual: bool, *, live: bool) -> None:
        self._residual, self._keeps_levels = residual, residual and live
        self._level: Array | float = 0.0
        self._raised: Array | float = 1.0
        self._means: dict[str, Array] = {}

    def add(self, X: Array, given: Array) -> Verdict:
        """Takes a frame, `(..., bins)`, and its magnitudes or estimates, `(sources, ..., bins)`."""
        real = X.real.dtype
        peak = np.maximum(np.abs(X), np.abs(given).sum(0)).max(-1)
        scale = ratio(1, peak)[..., None]
        X, E = X * scale, np.moveaxis(given * scale, 0, -2)
        length, V = np.abs(X), np.abs(E)
        self._level = np.hypot(MEMORY**0.5 * self._level, peak, dtype=np.float64)
        weight = ratio(peak, np.asarray(self._level)) ** 2

        def mean(name: str, value: Array) -> Array:
            old = self._means.get(name, 0.0)
            share = weight.reshape(weight.shape + (1,) * (value.ndim - weight.ndim))
            self._means[name] = old + share * (value - old)
            return self._means[name]

        def misfit(gains: Array) -> Array:
            """How far the mixture is from all that the sources could sum to."""
            if np.iscomplexobj(E):
                error = np.abs(X - (gains * E).sum(-2))
            else:
                total, greatest = (gains * V).sum(-2), (gains * V).max(-2)
                error = np.maximum(2 * greatest - total - length, 0)
                error += 0 if self._residual else np.maximum(length - total, 0)
            energy: Array = (error**2).sum(-1)
            return energy

        gram = mean("gram", (E @ E.conj().mT).real)
        cross = mean("cross", (E.conj() @ (X if np.iscomplexobj(E) else length)[..., None]).real)
        energies = np.diagonal(gram, axis1=-2, axis2=-1)[..., None]
        ridge = RIDGE * energies + 1e-20
        fitted = np.linalg.solve(gram + ridge * np.eye(len(given)), cross + ridge)
        fitted = fitted.clip(1 / MAX_GAIN, MAX_GAIN)
        allowed = 1 + ramp(1 / fitted, *EXCESSES) * (fitted - 1) if self._residual else fitted

        before = mean("before", misfit(np.ones((), real)))
        after = mean("after", misfit(allowed.astype(real))) + LEAST_MISFIT * energies.sum((-2, -1))
        gains = 1 + ramp(ratio(before, after), *MISFIT_RATIOS)[..., None, None] * (allowed - 1)

        raised = np.minimum(fitted, STANDING_OUT) if self._residual else fitted
        total = (raised.astype(real) * V).sum(-2)
        # What stood out under higher gains counts for less.
        sum_raised = raised.sum((-2, -1))
        kept = np.minimum(sum_raised / self._raised, 1) ** 2
        self._raised, self._means["out"] = sum_raised, kept * self._means.get("out", 0.0)
        out = mean("out", np.maximum(total - STANDING_OUT * length, 0).sum(-1))
        like_a_mask = 1 - ramp(ratio(out, mean("all", total.sum(-1))), *SHARES_OUT)
        boosts = fitted if len(given) == 1 else np.maximum(fitted, gains)
        if self._keeps_levels:
            gains = np.ones_like(gains)
        return Verdict(
            np.moveaxis(gains, -2, 0)[..., None].astype(real),
            np.moveaxis(boosts / gains, -2, 0)[..., None].astype(real),
            like_a_mask[..., None, None].astype(real),
        )
