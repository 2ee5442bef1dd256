"""Explaining a mixture by its sources' dictionaries."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from phasefast._runtime.arrays import Array, DType
from phasefast._runtime.scalars import Callback
from phasefast.nmf._factors import Factors, at_level, floored, peak_of, random_factor


def exponent(beta: int) -> int:
    """Itakura-Saito models powers, and the others magnitudes."""
    return 1 if beta else 2


class Templates:
    """All sources' dictionaries as the rows of one matrix, ready for one divergence."""

    def __init__(
        self,
        dictionaries: Sequence[Array],
        beta: int,
        dtype: DType,
        unknown: int = 0,
        rng: np.random.Generator | None = None,
    ) -> None:
        """`unknown` more rows, drawn from `rng`, are for a last source that has no dictionary."""
        rows = np.concatenate(dictionaries, axis=1).T
        rows = ((rows / peak_of(rows, 1)) ** exponent(beta)).astype(dtype)
        sizes = [dictionary.shape[1] for dictionary in dictionaries]
        self.beta, self.known = beta, len(rows)
        if unknown and rng:
            rows = np.concatenate([rows, random_factor(rng, (unknown, rows.shape[1]), rows)])
            sizes.append(unknown)
        self.rows = floored(rows)
        self.sources = [slice(*ends) for ends in pairwise(np.cumsum([0, *sizes]).tolist())]

    def fit(self, magnitude: Array, n_iter: int, callback: Callback | None = None) -> Factors:
        """For `(frames, bins)` with a peak of 1, which is taken over."""
        target = magnitude if self.beta else np.square(magnitude, out=magnitude)
        factors = Factors(target, at_level(target, self.rows), self.rows, self.beta, self.known)
        factors.fit(n_iter, callback)
        return factors

    def split(self, factors: Factors, out: Array, block: slice = slice(None)) -> Array:
        """Each source's part of the model, into `(sources, frames, bins)`."""
        for j, own in enumerate(self.sources):
            np.matmul(factors.activations[block, own], factors.templates[own], out=out[j])
        return out

    def magnitudes(self, factors: Factors, out: Array) -> Array:
        parts = self.split(factors, out)
        return parts if self.beta else np.sqrt(parts, out=parts)

    def estimate(self, spectra: Array, n_iter: int, callback: Callback | None, out: Array) -> None:
        """The sources' magnitudes in `(frames, bins)` of a mixture at any level."""
        magnitude = np.abs(spectra, order="C")
        level = peak_of(magnitude)
        magnitude /= level
        self.magnitudes(self.fit(magnitude, n_iter, callback), out)
        out *= level
