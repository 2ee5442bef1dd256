"""The phases at onsets, if each source repeats one event (Magron, Badeau and David, 2015).

At a source's onset `m` the phase of bin `f` is `psi[f] + eta[m] * f`: the event's own phase, and a
delay. Both are fitted to the mixture by coordinate descent, one source at a time.
"""

import numpy as np

from phasefast._phase.sinusoidal import detect_onsets
from phasefast._runtime.arrays import Array
from phasefast._separation.problem import Problem
from phasefast._transform.stft import stft

ROUNDS = 10

#: Delays are searched on a grid this much finer than the samples, and refined between its points.
OVERSAMPLING = 2


def repeated_onsets(problem: Problem, onsets: Array | None) -> tuple[Array, Array]:
    """The onsets, detected unless given, and a spectrogram for each source with their phases."""
    X = problem.mixture if problem.is_stft else stft(problem.mixture, **problem.framing.options)
    V = list(problem.given)
    if V[0].dtype.kind == "c":
        V = [np.abs(source) for source in ([*V, X - sum(V)] if problem.residual else V)]
    elif problem.residual:
        V.append(np.maximum(np.abs(X) - sum(V), 0))
    if onsets is None:
        onsets = np.array([detect_onsets(source) for source in V])

    *leading, bins, frames = problem.shape
    phases = np.zeros((*leading, frames, bins), V[0].dtype)
    for row in np.ndindex(X.shape[:-2]):
        sources = (slice(None), *row)
        used = onsets[sources].any(0)
        if used.any():
            magnitudes = np.array([source[row].T[used] for source in V])
            phases[sources][:, used] = _fit(X[row].T[used], magnitudes, onsets[sources][:, used])
    return onsets, phases.swapaxes(-1, -2)


def _fit(X: Array, V: Array, onsets: Array) -> Array:
    """Radians `(sources, frames, bins)`. Where a source has no onset, it is Wiener's."""
    tiny = np.finfo(V.dtype).tiny
    scale = 1 / max(np.abs(X).max(), V.max(), tiny)
    X, V = X * scale, V * scale
    Y = X * (V**2 / np.maximum((V**2).sum(0), tiny))
    error = X - Y.sum(0)
    phases: Array = np.zeros_like(V)
    # Each event starts as the onset at which its source is clearest.
    clarity = np.where(onsets, (np.abs(Y) ** 2).sum(-1), -1)
    events = _phasor(np.angle(X[clarity.argmax(-1)]))
    for _ in range(ROUNDS):
        for j in np.flatnonzero(onsets.any(-1)):
            own = onsets[j]
            magnitudes, alone = V[j, own], error[own] + Y[j, own]
            weighted = alone * magnitudes
            ramps = _best_slopes(weighted * events[j].conj()) * np.arange(
                V.shape[-1], dtype=V.dtype
            )
            delays = _phasor(ramps)
            psi = np.angle((weighted * delays.conj()).sum(0))
            events[j], phases[j, own] = _phasor(psi), psi + ramps
            Y[j, own] = fitted = magnitudes * events[j] * delays
            error[own] = alone - fitted
    return phases


def _best_slopes(products: Array) -> Array:
    """For each frame, the `eta` that maximises the real part of `sum(products * exp(-i eta f))`."""
    from scipy import fft

    size = fft.next_fast_len(2 * OVERSAMPLING * (products.shape[-1] - 1), real=True)
    correlation = fft.irfft(products.conj(), size)
    best = correlation.argmax(-1, keepdims=True)
    a, b, c = (np.take_along_axis(correlation, (best + i) % size, -1) for i in (-1, 0, 1))
    bend = a - 2 * b + c
    turns = (best + 0.5 * (a - c) / np.where(bend < 0, bend, -np.inf)) / size
    slopes: Array = (2 * np.pi * (turns - np.rint(turns))).astype(b.dtype)
    return slopes


def _phasor(radians: Array) -> Array:
    unit: Array = np.cos(radians) + 1j * np.sin(radians)
    return unit
