"""What the separators share. Sources are on the first axis."""

from typing import NamedTuple

import numpy as np

from phasefast._runtime.arrays import Array
from phasefast._separation.problem import Problem
from phasefast._transform.edges import WEAK_FOR_SOURCES
from phasefast.reference._elementwise import power_shares
from phasefast.reference._transform import analyze, synthesize


class Observed(NamedTuple):
    """Each array is `(..., frames, bins)`, and the sources' have a row for the residual."""

    X: Array  #: the mixture's spectra
    V: Array  #: the sources' magnitudes
    estimates: Array | None  #: if they were given as complex numbers
    residual: bool

    @staticmethod
    def of(X: Array, given: Array, residual: bool) -> Observed:
        """Beside magnitudes, the residual has the least magnitude that it can have."""
        if given.dtype.kind == "c":
            estimates = with_rest(given, X) if residual else given
            return Observed(X, np.abs(estimates), estimates, residual)
        if residual:
            given = np.concatenate([given, np.maximum(np.abs(X) - given.sum(0), 0)[None]])
        return Observed(X, given, None, residual)

    @property
    def given(self) -> int:
        """The number of sources that are not the residual."""
        return len(self.V) - self.residual


def spectra_of(problem: Problem) -> tuple[Array, Array]:
    """The mixture's spectra, and the given sources' magnitudes or estimates."""
    if problem.is_stft:
        X = np.ascontiguousarray(problem.mixture.swapaxes(-1, -2))
    else:
        X = analyze(problem.mixture, problem.framing)
    return X, np.ascontiguousarray([source.swapaxes(-1, -2) for source in problem.given])


def observe(problem: Problem) -> Observed:
    return Observed.of(*spectra_of(problem), problem.residual)


def signal_length(problem: Problem) -> int:
    """The mixture's, or for an STFT that of the longest signal that has its frames."""
    if problem.is_stft:
        return problem.framing.shortest_length(problem.frames) + problem.framing.hop_length - 1
    return int(problem.mixture.shape[-1])


def mix(sources: Array, mixture: Array, shares: Array | float) -> Array:
    """Gives each source its share of what they leave of the mixture."""
    mixed: Array = sources + shares * (mixture - sources.sum(0))
    return mixed


def with_rest(sources: Array, mixture: Array) -> Array:
    """Adds a last source for what they leave of the mixture."""
    return np.concatenate([sources, (mixture - sources.sum(0))[None]])


def finish(problem: Problem, spectra: Array, *, sum_to_mixture: bool = True) -> Array:
    """The caller's result, from the sources' spectra."""
    if problem.is_stft:
        return problem.deliver(spectra.swapaxes(-1, -2))
    signals = synthesize(spectra, problem.framing, problem.mixture.shape[-1], weak=WEAK_FOR_SOURCES)
    if sum_to_mixture:
        signals = mix(signals, problem.mixture, power_shares(signals))
    return problem.deliver(signals)


def wiener_filter(X: Array, V: Array, estimates: Array | None) -> Array:
    shares = power_shares(V)
    return shares * X if estimates is None else mix(estimates, X, shares)
