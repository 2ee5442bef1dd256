"""The Wiener filters. X is the mixture, V the magnitudes, and Y and Z the sources."""

from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from phasefast._runtime.arrays import Array
from phasefast._runtime.scalars import Callback, as_callback
from phasefast._separation.problem import Magnitudes, Problem
from phasefast._separation.wiener import (
    DELTA,
    KAPPA,
    N_ITER,
    AnisotropicSettings,
    ConsistentSettings,
)
from phasefast._transform.framing import Framing, FramingOptions
from phasefast.reference._elementwise import mismatch, power_shares, ratio, spectral_convergence
from phasefast.reference._mixing import finish, mix, observe, signal_length, wiener_filter
from phasefast.reference._sinusoidal import rotations
from phasefast.reference._transform import analyze, frame_window, overlap_add, synthesize

#: A bin this many times louder than the mean is held by consistency alone.
LOUDEST = 1e6


def wiener(
    mixture: ArrayLike,
    magnitudes: Magnitudes,
    *,
    residual: bool = False,
    source_axis: int = 0,
    **framing: Unpack[FramingOptions],
) -> Array:
    """`phasefast.wiener` in numpy."""
    problem = Problem.of(mixture, magnitudes, residual, source_axis, framing)
    X, V, estimates, _ = observe(problem)
    return finish(problem, wiener_filter(X, V, estimates))


def anisotropic_wiener(
    mixture: ArrayLike,
    magnitudes: Magnitudes,
    *,
    kappa: float = KAPPA,
    onsets: ArrayLike | None = None,
    residual: bool = False,
    source_axis: int = 0,
    **framing: Unpack[FramingOptions],
) -> Array:
    """`phasefast.anisotropic_wiener` in numpy."""
    model = AnisotropicSettings.of(kappa)
    problem = Problem.of(mixture, magnitudes, residual, source_axis, framing)
    marks = problem.as_onsets(onsets)
    X, V, estimates, _ = observe(problem)
    return finish(problem, _anisotropic(X, V, estimates, marks, problem.framing, model)[0])


def consistent_wiener(
    mixture: ArrayLike,
    magnitudes: Magnitudes,
    *,
    kappa: float = KAPPA,
    delta: float = DELTA,
    n_iter: int = N_ITER,
    onsets: ArrayLike | None = None,
    residual: bool = False,
    source_axis: int = 0,
    callback: Callback | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """`phasefast.consistent_wiener` in numpy.

    Inconsistency is the distance to the nearest STFT of a waveform s. For a given s the best
    sources are F(s), bin by bin, and conjugate gradients solve s = istft(F(s)).
    """
    model, delta, n_iter = ConsistentSettings.of(kappa, delta, n_iter)
    callback = as_callback(callback)
    problem = Problem.of(mixture, magnitudes, residual, source_axis, framing)
    marks, frames, length = problem.as_onsets(onsets), problem.framing, signal_length(problem)
    X, V, estimates, _ = observe(problem)
    n_iter = 0 if problem.is_settled else n_iter
    if any(model) or n_iter == 0:
        Y, locations = _anisotropic(X, V, estimates, marks, frames, model)
        means, covariances = prior_moments(V, power_shares(V), locations, model)
    else:
        Y, means = wiener_filter(X, V, estimates), np.zeros((), X.dtype)
        covariances = Covariance(power_shares(V), None)
    if n_iter == 0:
        return finish(problem, Y)
    means = means if estimates is None else estimates

    peak = np.abs(X).max((-2, -1), keepdims=True)
    loudness = peak * np.sqrt((ratio(np.abs(X), peak) ** 2).mean((-2, -1), keepdims=True))
    with np.errstate(over="ignore"):
        root = delta**0.5 * np.hypot.reduce(V) / np.maximum(loudness, np.finfo(V.dtype).tiny)
    precision = np.minimum(root, LOUDEST) ** 2  # in each bin's own scale
    covariances = covariances.tightened(precision)
    inverse, pull = covariances.total().inverse(), covariances.times(precision)

    def conditioned(Z: Array, whole: Array | float) -> Array:
        result: Array = Z + covariances(inverse(whole - Z.sum(0)))
        return result

    def fitted(s: Array) -> Array:
        return conditioned(means + pull(analyze(s, frames) - means), X)

    # The inner product of the STFTs, in the time domain, for each row and at any level.
    squares = np.tile(frame_window(frames, V.dtype) ** 2, (problem.frames, 1))
    roots = np.sqrt(overlap_add(squares, frames.hop_length)[frames.pad :][:length])
    level = np.maximum(loudness, V.max((0, -2, -1))[..., None, None])[..., 0]
    weights = ratio(np.pad(roots, (0, length - len(roots))), level)

    def dot(a: Array, b: Array) -> Array:
        product: Array = (a * weights * (b * weights)).sum((0, -1), keepdims=True)
        return product

    s = synthesize(Y, frames, length)
    r = p = synthesize(fitted(s), frames, length) - s
    eps = np.finfo(V.dtype).eps
    energy, floor = dot(r, r), (4 * eps) ** 2 * dot(s, s)
    for i in range(n_iter):
        if not (energy > floor).any():
            break
        if callback:
            callback(i, spectral_convergence(mismatch(analyze(s, frames), V, frames.n_fft)))
        q = p - synthesize(conditioned(pull(analyze(p, frames)), 0), frames, length)
        curvature = dot(p, q)
        active = (energy > floor) & (curvature > 16 * eps * energy)
        step = ratio(energy, curvature * active)
        s, r = s + step * p, r - step * q
        energy, before = dot(r, r) * active, energy
        p = r + ratio(energy, before) * p
    return finish(problem, mix(fitted(s), X, power_shares(V)))


class Covariance(NamedTuple):
    """A symmetric 2x2 matrix in each bin, written as `z -> variance * z + relation * conj(z)`."""

    variance: Array
    relation: Array | None  #: None if the phase is uniform

    def __call__(self, z: Array) -> Array:
        result: Array = self.variance * z
        return result if self.relation is None else result + self.relation * z.conj()

    def times(self, factor: Array) -> Covariance:
        relation = None if self.relation is None else self.relation * factor
        return Covariance(self.variance * factor, relation)

    def total(self) -> Covariance:
        relation = None if self.relation is None else self.relation.sum(0)
        return Covariance(self.variance.sum(0), relation)

    def determinant(self) -> Array:
        result: Array = self.variance**2
        return result if self.relation is None else result - np.abs(self.relation) ** 2

    def inverse(self) -> Covariance:
        relation = None if self.relation is None else -self.relation
        return Covariance(self.variance, relation).times(1 / self.determinant())

    def tightened(self, precision: Array) -> Covariance:
        """The inverse of the sum of this one's inverse and `precision`."""
        numerator = self.variance + precision * self.determinant()
        denominator = 1 + precision * (self.variance + numerator)
        return Covariance(numerator, self.relation).times(1 / denominator)

    def given_sum(self, P: Covariance) -> tuple[Array, Array]:
        """The variance and the relation term that are left once a sum of which this is a part is
        known. The sum's covariance has the inverse `P`."""
        c, r = (0 if part.relation is None else part.relation for part in (self, P))
        trace = 2 * (self.variance * P.variance + (c * np.conj(r)).real)
        area = self.determinant()
        return (1 - trace) * self.variance + area * P.variance, (1 - trace) * c - area * r


def prior_moments(
    V: Array, powers: Array, locations: Array, model: AnisotropicSettings
) -> tuple[Array, Covariance]:
    """A location is where a phase is expected, with a length from 0 to 1 that says how surely."""
    variance = (1 - model.mean**2 * np.abs(locations) ** 2) * powers
    return model.mean * V * locations, Covariance(variance, model.relation * powers * locations**2)


def _anisotropic(
    X: Array,
    V: Array,
    estimates: Array | None,
    onsets: Array | None,
    framing: Framing,
    model: AnisotropicSettings,
) -> tuple[Array, Array]:
    """The sources, and the locations that they were filtered with."""
    powers = power_shares(V)

    def posterior_mean(where: Any, locations: Array) -> Array:
        means, covariances = prior_moments(V[where], powers[where], locations, model)
        means = means if estimates is None else estimates
        result: Array = means + covariances(covariances.total().inverse()(X[where] - means.sum(0)))
        return result

    if estimates is not None:
        locations = estimates * ratio(1, V)
        return posterior_mean((...,), locations), locations
    steps = rotations(V, framing)
    if onsets is not None:
        steps[onsets] = 0
    Y, locations = np.zeros_like(steps), np.zeros_like(steps)
    for t in range(X.shape[-2]):
        now = np.s_[..., t, :]
        prediction = Y[..., t - 1, :] * steps[now]  # zero before the first frame
        length = np.abs(prediction)
        scale = ratio(1, np.maximum(length, V[now]))
        v, p = V[now] * scale, length * scale
        locations[now] = prediction * scale * ratio(2 * v, v**2 + p**2)
        Y[now] = posterior_mean(now, locations[now])
    return Y, locations
