"""What the separators share. Sources are on the first axis."""

from __future__ import annotations

import numpy as np

from phasefast._runtime.arrays import Array
from phasefast._separation.problem import Problem
from phasefast.reference._elementwise import power_shares, with_magnitude
from phasefast.reference._transform import WEAK_FOR_SOURCES, analyze, synthesize


def observe(problem: Problem) -> tuple[Array, Array, Array | None]:
    """The mixture's spectra X, the sources' magnitudes V, and their complex estimates if given."""
    if problem.is_stft:
        X = np.ascontiguousarray(problem.mixture.swapaxes(-1, -2))
    else:
        X = analyze(problem.mixture, problem.framing)
    given = np.ascontiguousarray([source.swapaxes(-1, -2) for source in problem.given])
    V, estimates = (np.abs(given), given) if given.dtype.kind == "c" else (given, None)
    if problem.residual:
        rest = np.maximum(np.abs(X) - V.sum(0), 0)
        V = np.concatenate([V, rest[None]])
        if estimates is not None:
            estimates = np.concatenate([estimates, [with_magnitude(X - estimates.sum(0), rest)]])
    return X, V, estimates


def mix(sources: Array, mixture: Array, shares: Array | float) -> Array:
    """Gives each source its share of what they leave of the mixture."""
    mixed: Array = sources + shares * (mixture - sources.sum(0))
    return mixed


def finish(problem: Problem, spectra: Array) -> Array:
    """The caller's result, from spectra that sum to the mixture's."""
    if problem.is_stft:
        return problem.deliver(spectra.swapaxes(-1, -2))
    signals = synthesize(spectra, problem.framing, problem.mixture.shape[-1], weak=WEAK_FOR_SOURCES)
    return problem.deliver(mix(signals, problem.mixture, power_shares(signals)))
