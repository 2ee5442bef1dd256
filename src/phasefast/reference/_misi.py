"""MISI, offline and online. X is the mixture, V the target magnitudes, and Y and Z the sources."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from phasefast._runtime.arrays import Array
from phasefast._runtime.scalars import Callback, as_callback, as_flag, as_integer
from phasefast._separation.misi import OnlineSettings
from phasefast._separation.problem import Magnitudes, Problem
from phasefast._transform.framing import Framing, FramingOptions
from phasefast.reference._elementwise import (
    mismatch,
    phasor,
    power_shares,
    ratio,
    spectral_convergence,
    with_magnitude,
)
from phasefast.reference._mixing import finish, mix, observe
from phasefast.reference._phase import advances
from phasefast.reference._transform import analyze, frame_window, overlap_add, split, synthesize

if TYPE_CHECKING:
    from typing_extensions import Unpack

MOMENTUM = 0.7
#: The weight that online MISI gives to its guess at the frames that have not come yet.
GUESS = 0.005


def misi(
    mixture: ArrayLike,
    magnitudes: Magnitudes,
    *,
    n_iter: int = 15,
    classic: bool = False,
    residual: bool = False,
    source_axis: int = 0,
    callback: Callback | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """`phasefast.misi` in numpy."""
    n_iter, classic = as_integer("n_iter", n_iter, 0), as_flag("classic", classic)
    callback = as_callback(callback)
    problem = Problem.of(mixture, magnitudes, residual, source_axis, framing)
    X, V, estimates = observe(problem)
    frames, length = problem.framing, problem.mixture.shape[-1]
    if problem.is_stft:  # the longest signal that has these frames
        length = frames.shortest_length(problem.frames) + frames.hop_length - 1

    Y, previous = _start(X, V, estimates, classic), None
    for i in range(n_iter):
        s = synthesize(Y, frames, length)
        if callback:
            callback(i, spectral_convergence(mismatch(analyze(s, frames), V, frames.n_fft)))
        Z = analyze(s if classic or previous is None else s + MOMENTUM * (s - previous), frames)
        Y, previous = _step(Z, X, V, classic, last=i == n_iter - 1), s
    return finish(problem, Y)


def online_misi(
    mixture: ArrayLike,
    magnitudes: Magnitudes,
    *,
    lookahead: int = 1,
    n_iter: int = 7,
    init: str = "mixture",
    classic: bool = False,
    residual: bool = False,
    source_axis: int = 0,
    callback: Callback | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """`phasefast.online_misi` in numpy."""
    settings = OnlineSettings.of(lookahead, n_iter, init, classic)
    callback = as_callback(callback)
    problem = Problem.of(mixture, magnitudes, residual, source_axis, framing)
    trace = np.zeros((settings.n_iter, 2)) if callback else None
    Y = _online_misi(*observe(problem), problem.framing, settings, trace)
    if callback and trace is not None:
        for i, energies in enumerate(trace):
            callback(i, spectral_convergence(energies))
    return finish(problem, Y)


def _start(X: Array, V: Array, estimates: Array | None, classic: bool) -> Array:
    if classic:
        return mix(with_magnitude(X, V) if estimates is None else estimates, X, 1 / len(V))
    wiener = power_shares(V)
    return wiener * X if estimates is None else mix(estimates, X, wiener)


def _step(Z: Array, X: Array, V: Array, classic: bool, *, last: bool = False) -> Array:
    """From the spectra of waveforms that sum to the mixture, to better ones that sum to X."""
    if classic:
        return mix(with_magnitude(Z, V), X, 1 / len(V))
    overshoot, caution = (1.0, 1.5) if last else (1.3, 0.5)
    A = np.abs(Z)
    scale = ratio(1, np.maximum(A, V).max((0, -1), keepdims=True))
    A, scaled = A * scale, V * scale
    doubt = np.sqrt(ratio(_frame_sum((A - scaled) ** 2), _frame_sum(A**2 + scaled**2)))
    # The aim is V where the targets can be met, and otherwise less for the weaker sources.
    aim = ratio(scaled**2, scaled + caution * doubt * scaled.sum(0))
    gain = np.minimum(overshoot * ratio(aim, A) + (1 - overshoot), overshoot)
    return mix(Z * gain, X, power_shares(V) if last else 1 / len(V))


def _frame_sum(values: Array) -> Array:
    total: Array = values.sum((0, -1), keepdims=True)
    return total


def _online_misi(
    X: Array,
    V: Array,
    estimates: Array | None,
    framing: Framing,
    settings: OnlineSettings,
    trace: Array | None,
) -> Array:
    lookahead, n_iter, sinusoidal, classic = settings
    count, n_fft, hop = X.shape[-2], framing.n_fft, framing.hop_length
    window = frame_window(framing, X.dtype)
    phase_in_hop = np.arange(n_fft) % hop
    dual = window / np.bincount(phase_in_hop, window**2)[phase_in_hop].astype(window.dtype)

    def waveform(spectra: Array) -> Array:
        return overlap_add(fft.irfft(spectra, n_fft) * dual, hop)

    Y = _start(X, V, estimates, classic)
    result = np.empty_like(Y)
    length = n_fft + (count - 1) * hop
    final_sum = np.zeros((*V.shape[:-2], length), V.dtype)  # of the frames before t
    mixture_sum, coverage = np.zeros_like(final_sum[0]), np.zeros(length, V.dtype)  # of all so far
    arrived = 0
    for t in range(count):
        while arrived < min(t + lookahead + 1, count):
            new = np.s_[..., arrived : arrived + 1, :]
            under = np.s_[..., arrived * hop : arrived * hop + n_fft]
            mixture_sum[under] += waveform(X[new])
            coverage[under] += window * dual
            if sinusoidal and estimates is None:
                before = Y[..., arrived - 1 : arrived, :] if arrived else np.zeros_like(Y[new])
                Y[new] = _unwrap(before, X[new], V[new], framing, classic)
            arrived += 1
        now, live = np.s_[..., t : t + 1, :], np.s_[..., t:arrived, :]
        span = np.s_[..., t * hop : (arrived - 1) * hop + n_fft]

        # The frames still to come are guessed to hold a share of the mixture.
        c = coverage[span]
        missing = (1 - c) * (1 if classic else GUESS)
        x = ratio(mixture_sum[span], c * (c > np.finfo(c.dtype).eps ** 2))
        guess = missing * x * (1 / len(V) if classic else _loudness(V[..., arrived - 1, :]))

        result[now], previous = Y[now], None
        for i in range(n_iter):
            s = (final_sum[span] + waveform(Y[live]) + guess) / (c + missing)
            ahead = s if classic or previous is None else s + MOMENTUM * (s - previous)
            Z = fft.rfft(split(ahead, framing) * window)
            if trace is not None:
                trace[i] += mismatch(Z[..., :1, :], V[now], n_fft)
            if i == n_iter - 1:
                result[now] = _step(Z[..., :1, :], X[now], V[now], classic, last=True)
            Y[live], previous = _step(Z, X[live], V[live], classic), s
        final_sum[span][..., :n_fft] += waveform(Y[now])
    return result


def _unwrap(before: Array, X: Array, V: Array, framing: Framing, classic: bool) -> Array:
    """Starts a frame from the one before, or from the mixture where that is silent."""
    unwrapped = before * phasor(2 * np.pi * advances(V, framing)).astype(X.dtype)
    return _start(X, V, with_magnitude(np.where(before == 0, X, unwrapped), V), classic)


def _loudness(V: Array) -> Array:
    """Each source's share of a frame's power."""
    scaled = ratio(V, V.max((0, -1), keepdims=True))
    return power_shares(np.linalg.norm(scaled, axis=-1, keepdims=True))
