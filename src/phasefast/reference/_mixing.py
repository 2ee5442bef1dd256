"""What the separators share. Sources are on the first axis."""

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


def signal_length(problem: Problem) -> int:
    """The mixture's, or for an STFT that of the longest signal that has its frames."""
    if problem.is_stft:
        return problem.framing.shortest_length(problem.frames) + problem.framing.hop_length - 1
    return int(problem.mixture.shape[-1])


def mix(sources: Array, mixture: Array, shares: Array | float) -> Array:
    """Gives each source its share of what they leave of the mixture."""
    mixed: Array = sources + shares * (mixture - sources.sum(0))
    return mixed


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
