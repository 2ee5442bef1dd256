"""Multiplicative updates for the beta-divergences (Févotte and Idier, 2011)."""

import numpy as np

from phasefast._core import kernels
from phasefast._runtime.arrays import Array
from phasefast._runtime.scalars import Callback, as_number
from phasefast._runtime.threads import get_num_threads

#: Added to a target whose peak is 1, and to its model, so that silence has a divergence. As a
#: component that is never updated it leaves the updates monotone.
OFFSET = 1e-14

#: No factor falls below this unless it starts at zero. Products of two are never subnormal, which
#: would slow the matrix products down many times.
FLOOR = 1e-18

#: The values that go through a product, a kernel and another product while they are in the cache.
_BLOCK = 2**18


def as_beta(beta: float) -> int:
    number = as_number("beta", beta)
    if number not in (0, 1, 2):
        raise ValueError(
            f"beta is {number:g}; use 2 (Euclidean), 1 (Kullback-Leibler) or 0 (Itakura-Saito)"
        )
    return int(number)


def blocks(frames: int, bins: int) -> list[slice]:
    """Runs of frames of nearly equal length, the longest first."""
    count = -(-frames // max(_BLOCK // bins, 64))
    size = -(-frames // count)
    return [slice(first, min(first + size, frames)) for first in range(0, frames, size)]


def peak_of(values: Array, axis: int | None = None) -> Array:
    """What to divide by to get a peak of 1. Silence is left as it is."""
    peak = values.max() if axis is None else values.max(axis, keepdims=True)
    divisor: Array = np.where(peak > 0, peak, values.dtype.type(1))
    return divisor


def floored(factor: Array) -> Array:
    """A contiguous copy in which all that is not zero is at least `FLOOR`."""
    return np.ascontiguousarray(np.where(factor > 0, np.maximum(factor, FLOOR), factor))


def random_factor(rng: np.random.Generator, shape: tuple[int, int], like: Array) -> Array:
    """The same in both precisions, and far enough from zero for every entry to move."""
    return rng.uniform(0.1, 1, shape).astype(like.dtype)


def at_level(target: Array, templates: Array, weights: Array | None = None) -> Array:
    """Activations, in proportion to `weights` or all alike, that give each frame its sum."""
    sums = templates.sum(1)
    weights = (sums > 0).astype(sums.dtype)[None] if weights is None else weights
    total = weights @ sums
    activations: Array = weights * (target.sum(1) / np.where(total > 0, total, 1))[:, None]
    return activations


def rescale(factor: Array, descent: Array, ascent: Array, beta: int) -> None:
    """The update itself, from the negative and the positive part of the gradient."""
    kernels[factor.dtype].nmf_rescale(factor, descent, ascent, beta == 0, FLOOR)


class Factors:
    """`target ≈ activations @ templates`, for a target and templates whose peaks are near 1.

    The first `fixed` templates are not updated. `target` is taken over.
    """

    def __init__(
        self, target: Array, activations: Array, templates: Array, beta: int, fixed: int
    ) -> None:
        target += OFFSET
        self.target, self.beta, self.fixed = target, beta, fixed
        self.activations, self.templates = floored(activations), floored(templates)

    def fit(self, n_iter: int, callback: Callback | None = None) -> None:
        """Each iteration updates the activations, then the templates."""
        if callback is None:
            return self._iterate(n_iter)
        for i in range(n_iter):
            self._iterate(1)
            callback(i, self.loss())

    def loss(self) -> float:
        """The divergence over the sum of `target**beta`, which does not depend on the level."""
        divergence = scale = 0.0
        templates = self.templates.astype(np.float64)
        for block in blocks(*self.target.shape):
            target = self.target[block].astype(np.float64)
            model = self.activations[block] @ templates
            if self.beta == 2:
                terms = (target - model) ** 2 / 2
            else:
                model += OFFSET
                ratio = target / model
                log = np.log(ratio)
                terms = target * log - target + model if self.beta else ratio - log - 1
            divergence += terms.sum()
            scale += (target**self.beta).sum()
        return divergence / scale

    def _iterate(self, n_iter: int) -> None:
        arrays = self.target, self.activations, self.templates
        kernels[self.target.dtype].nmf_fit(
            *arrays, self.fixed, self.beta, OFFSET, FLOOR, n_iter, get_num_threads()
        )
