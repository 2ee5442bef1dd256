"""Giving stems what their sum lacks of the mixture."""

from collections.abc import Sequence

import numpy as np

from phasefast._refining.levels import energy
from phasefast._refining.mismatch import Mismatch
from phasefast._runtime.arrays import Array
from phasefast._separation.wiener import wiener
from phasefast._transform.stft import stft


def fill_edges(mixture: Array, stems: Array, known: Sequence[slice]) -> None:
    """Where stems have no samples, they share by their power what the others leave."""
    length = mixture.shape[-1]
    starts, stops = np.array([(span.start, span.stop) for span in known]).T
    places = np.union1d(np.arange(starts.max()), np.arange(stops.min(), length))
    if places.size:
        lacking = (places < starts[:, None]) | (places >= stops[:, None])
        weights = lacking * np.array([energy(stem) + 1e-30 for stem in stems])[:, None]
        error = mixture[:, places] - stems[..., places].sum(0)
        stems[..., places] += (weights / weights.sum(0))[:, None] * error


def share_error(mixture: Array, stems: Array, n_fft: int, mismatch: Mismatch | None) -> Array:
    """Adds to each stem a share of what their sum lacks: in each bin, by its magnitude."""
    error, Z = mixture - stems.sum(0), stft(stems, n_fft=n_fft)
    weights = np.abs(Z)
    if mismatch and mismatch.cause == "noise":
        weights *= _sparing(mismatch.held, 0.01)
    if mismatch and mismatch.cause == "leakage":
        weights = _leak_weights(Z, stft(error, n_fft=n_fft))
    shared: Array = stems + wiener(error, np.sqrt(weights), n_fft=n_fft)  # it squares them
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
