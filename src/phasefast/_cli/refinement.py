"""Making stems sum to their mixture, with the remedy that suits the cause of their error."""

from dataclasses import dataclass

import numpy as np

import phasefast as pf
from phasefast._cli.mismatch import Cause, Mismatch, matching_gains
from phasefast._cli.segments import in_segments
from phasefast._cli.separators import summing_separator
from phasefast._runtime.arrays import Array


@dataclass(frozen=True)
class Refined:
    sources: Array  #: the stems, and then the residual if there is one
    gains: Array
    cause: Cause  #: of the error that the gains leave
    method: str


def refine_stems(
    mixture: Array,
    stems: Array,
    n_fft: int,
    method: str = "auto",
    residual: bool | None = None,
    compared: int | None = None,
) -> Refined:
    """Sources that sum to `mixture`. The choices are made on the first `compared` samples."""
    gains = matching_gains(mixture[:, :compared], stems[..., :compared])
    stems = stems * gains[:, None, None]
    mismatch = Mismatch.of(mixture[:, :compared], stems[..., :compared], n_fft)
    cause: Cause = mismatch.cause if mismatch else "none"
    if residual is None:
        residual = len(stems) == 1 or cause == "missing source"
    if residual:
        stems, mismatch = np.concatenate([stems, [mixture - stems.sum(0)]]), None
    if method == "auto":
        # MISI mends the phases that masks leave, but costs good stems up to several dB.
        method = "misi" if cause == "masks" and not residual else "share"

    def solve(span: slice) -> Array:
        part, sources = mixture[:, span], stems[..., span]
        if method == "share":
            return share_error(part, sources, n_fft, mismatch)
        return summing_separator(method)(part, pf.stft(sources, n_fft=n_fft), n_fft=n_fft)

    return Refined(in_segments(solve, mixture.shape[1], n_fft, "Refining"), gains, cause, method)


def share_error(mixture: Array, stems: Array, n_fft: int, mismatch: Mismatch | None) -> Array:
    """Adds to each stem a share of what their sum lacks: in each bin, by its magnitude."""
    error, Z = mixture - stems.sum(0), pf.stft(stems, n_fft=n_fft)
    weights = np.abs(Z)
    if mismatch and mismatch.cause == "noise":
        weights *= _sparing(mismatch.held, 0.01)
    if mismatch and mismatch.cause == "leakage":
        weights = _leak_weights(Z, pf.stft(error, n_fft=n_fft))
    shared: Array = stems + pf.wiener(error, np.sqrt(weights), n_fft=n_fft)  # it squares them
    return shared


def _leak_weights(Z: Array, E: Array) -> Array:
    """A leak is heard twice. It is taken from the stem in which it is most of what there is."""
    size = np.abs(E) + np.finfo(E.real.dtype).tiny
    remainder = np.abs(Z + E)
    weights: Array = np.minimum(np.abs(Z), size) / size * (size / (remainder + size / 10)) ** 2
    # Where that is in doubt, from the stems in which leaks stand alone elsewhere.
    alone = np.where(remainder < 0.3 * size, np.square(size, dtype=np.float64), 0).sum((1, 2, 3))
    weights *= _sparing(alone / (alone.sum() or 1), 0)
    return weights


def _sparing(parts: Array, least: float) -> Array:
    """A factor for each stem's weights, from its part in the error: clean stems are spared."""
    return np.where(parts > least, parts, 1e-6)[:, None, None, None]
