"""Multiplicative updates for the beta-divergences (Févotte and Idier, 2011)."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from phasefast._core import kernels
from phasefast._runtime.arrays import Array
from phasefast._runtime.scalars import Callback, as_number

#: Added to a target whose peak is 1, and to its model, so that silence has a divergence. As a
#: component that is never updated it leaves the updates monotone.
OFFSET = 1e-14

#: No factor falls below this unless it starts at zero. Products of two are never subnormal, which
#: would slow BLAS down many times.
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
    peak = values.max(axis, keepdims=axis is not None)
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
        steps = self._euclidean_steps() if self.beta == 2 else self._ratio_steps()
        for i, _ in zip(range(n_iter), steps, strict=False):
            if callback:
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

    def _euclidean_steps(self) -> Iterator[None]:
        """Gram matrices stand in for the model, which is never formed."""
        V, H, W, fixed = self.target, self.activations, self.templates, self.fixed
        matches = V @ W.T
        gram = W @ W.T
        while True:
            rescale(H, matches, H @ gram, 2)
            if fixed < len(W):
                free = H[:, fixed:].T
                rescale(W[fixed:], free @ V, free @ H @ W, 2)
            yield
            if fixed < len(W):
                matches[:, fixed:] = V @ W[fixed:].T
                gram = W @ W.T

    def _ratio_steps(self) -> Iterator[None]:
        """For Kullback-Leibler the positive part of the gradient is a plain sum of a factor."""
        V, H, W, fixed, beta = self.target, self.activations, self.templates, self.fixed, self.beta
        bins, learns, split = V.shape[1], fixed < len(W), kernels[V.dtype].nmf_split_gradient
        runs, count = blocks(*V.shape), 2 - beta
        scratch = np.empty((count * runs[0].stop, bins), V.dtype)

        def gradient_parts(block: slice) -> Array:
            """In the model: the negative part, and under it the positive one if it is needed."""
            frames = block.stop - block.start
            np.matmul(H[block], W, out=scratch[:frames])
            parts = scratch[: count * frames]
            split(V[block], parts, OFFSET)
            return parts

        sums = np.broadcast_to(W.sum(1), H.shape)
        while True:
            totals = None
            for block in runs:
                h = H[block]
                parts = gradient_parts(block) @ W.T
                rescale(h, parts[: len(h)], sums[block] if beta else parts[len(h) :], beta)
                if learns:
                    parts = h[:, fixed:].T @ gradient_parts(block).reshape(count, -1, bins)
                    totals = parts if totals is None else np.add(totals, parts, out=totals)
            if totals is not None:
                ascent = H[:, fixed:].sum(0)[:, None].repeat(bins, 1) if beta else totals[1]
                rescale(W[fixed:], totals[0], ascent, beta)
                sums = np.broadcast_to(W.sum(1), H.shape)
            yield
