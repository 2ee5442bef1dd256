"""MISI, offline and online. X is the mixture, V the target magnitudes, and Y and Z the sources."""

from collections.abc import Callable
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from phasefast._runtime.arrays import Array
from phasefast._runtime.scalars import Callback, as_callback, as_flag, as_integer
from phasefast._separation.misi import INIT, LOOKAHEAD, ONLINE_N_ITER, OnlineSettings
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
from phasefast.reference._mixing import finish, mix, observe, signal_length, wiener_filter
from phasefast.reference._sinusoidal import advances
from phasefast.reference._transform import analyze, frame_window, overlap_add, split, synthesize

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
    Y, momentum = _start(X, V, estimates, classic), 0 if classic else MOMENTUM
    return iterate_sources(
        problem,
        Y,
        V,
        lambda Z, last: _step(Z, X, V, classic, last=last),
        n_iter,
        momentum,
        callback,
    )


def iterate_sources(
    problem: Problem,
    Y: Array,
    V: Array,
    step: Callable[[Array, bool], Array],
    n_iter: int,
    momentum: float,
    callback: Callback | None,
) -> Array:
    """From `Y`, makes the sources consistent and applies `step(Z, last)`, `n_iter` times."""
    frames, length = problem.framing, signal_length(problem)

    previous = np.zeros(0)
    for i in range(n_iter):
        s = synthesize(Y, frames, length)
        if callback:
            callback(i, spectral_convergence(mismatch(analyze(s, frames), V, frames.n_fft)))
        Z = analyze(s + momentum * (s - previous) if momentum and i else s, frames)
        Y, previous = step(Z, i == n_iter - 1), s
    return finish(problem, Y)


def online_misi(
    mixture: ArrayLike,
    magnitudes: Magnitudes,
    *,
    lookahead: int = LOOKAHEAD,
    n_iter: int = ONLINE_N_ITER,
    init: str = INIT,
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
    X, V, estimates = observe(problem)
    processor, popped = OnlineMisi(problem.framing, settings, trace), []
    for t in range(problem.frames):
        now = np.s_[..., t : t + 1, :]
        processor.push(X[now], V[now], None if estimates is None else estimates[now])
        if t >= settings.lookahead:
            popped.append(processor.pop())
    popped += [processor.pop() for _ in range(problem.frames - len(popped))]
    Y = np.concatenate(popped, axis=-2)
    if callback and trace is not None:
        for i, energies in enumerate(trace):
            callback(i, spectral_convergence(energies))
    return finish(problem, Y)


def _start(X: Array, V: Array, estimates: Array | None, classic: bool) -> Array:
    if classic:
        return mix(with_magnitude(X, V) if estimates is None else estimates, X, 1 / len(V))
    return wiener_filter(X, V, estimates)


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
    if not last:
        return mix(Z * gain, X, 1 / len(V))
    pull = _pull_to_wiener(Z * scale, X * scale[0], scaled)
    return mix(Z * gain * (1 - pull), X, power_shares(V))


def _pull_to_wiener(Z: Array, X: Array, V: Array) -> Array:
    """Near 1 if the targets look like a mask's, unless the estimates have all but met them."""
    in_phase = V.sum(0, keepdims=True) ** 2
    cancelled, cross_terms = np.abs(in_phase - np.abs(X) ** 2), in_phase - (V**2).sum(0)
    like_a_mask = np.clip(3 * (1 - ratio(_frame_sum(cancelled), _frame_sum(cross_terms))), 0, 1)
    missed = 30 * _frame_sum((np.abs(Z) - V) ** 2)
    moved = _frame_sum(np.abs(Z - power_shares(V) * X) ** 2)
    pull: Array = like_a_mask * ratio(missed, missed + moved)
    return pull


def _frame_sum(values: Array) -> Array:
    total: Array = values.sum((0, -1), keepdims=True)
    return total


class OnlineMisi:
    """Push a frame; once `lookahead` more have followed it, or at the end, pop its sources.

    Frames keep their axis, of size 1. Waveforms start with the oldest live frame.
    """

    def __init__(self, framing: Framing, settings: OnlineSettings, trace: Array | None = None):
        self._framing, self._settings, self._trace = framing, settings, trace
        self._live: tuple[Array, ...] = ()  # X, V and Y

    def _begin(self, X: Array, V: Array) -> None:
        n_fft, hop = self._framing.n_fft, self._framing.hop_length
        self._window = window = frame_window(self._framing, X.dtype)
        in_hop = np.arange(n_fft) % hop
        self._dual = window / np.bincount(in_hop, window**2)[in_hop].astype(window.dtype)
        self._final_sum = np.zeros((*V.shape[:-2], n_fft), V.dtype)  # of the frames popped
        self._mixture_sum = np.zeros_like(self._final_sum[0])  # of the frames pushed
        self._coverage = np.zeros(n_fft, V.dtype)  # by the frames pushed
        self._newest = np.zeros(V.shape, X.dtype)
        self._live = X[..., :0, :], V[..., :0, :], self._newest[..., :0, :]

    def _waveform(self, spectra: Array) -> Array:
        frames = fft.irfft(spectra, self._framing.n_fft) * self._dual
        return overlap_add(frames, self._framing.hop_length)

    def push(self, X: Array, V: Array, estimates: Array | None = None) -> None:
        if not self._live:
            self._begin(X, V)
        else:
            self._final_sum, self._mixture_sum, self._coverage = (
                np.concatenate(
                    [s, np.zeros_like(s, shape=(*s.shape[:-1], self._framing.hop_length))], -1
                )
                for s in (self._final_sum, self._mixture_sum, self._coverage)
            )
        if self._settings.sinusoidal and estimates is None:
            self._newest = _unwrap(self._newest, X, V, self._framing, self._settings.classic)
        else:
            self._newest = _start(X, V, estimates, self._settings.classic)
        pairs = zip(self._live, (X, V, self._newest), strict=True)
        self._live = tuple(np.concatenate(pair, axis=-2) for pair in pairs)
        self._mixture_sum[..., -self._framing.n_fft :] += self._waveform(X)
        self._coverage[-self._framing.n_fft :] += self._window * self._dual

    def pop(self) -> Array:
        (X, V, Y), framing, classic = self._live, self._framing, self._settings.classic
        oldest, others = np.s_[..., :1, :], np.s_[..., 1:, :]

        # The frames still to come are guessed to hold a share of the mixture.
        c = self._coverage
        missing = (1 - c) * (1 if classic else GUESS)
        x = ratio(self._mixture_sum, c * (c > np.finfo(c.dtype).eps ** 2))
        guess = missing * x * (1 / len(V) if classic else _loudness(V[..., -1, :]))

        result, previous = Y[oldest], None
        for i in range(self._settings.n_iter):
            s = (self._final_sum + self._waveform(Y) + guess) / (c + missing)
            ahead = s if classic or previous is None else s + MOMENTUM * (s - previous)
            Z = fft.rfft(split(ahead, framing) * self._window)
            if self._trace is not None:
                self._trace[i] += mismatch(Z[oldest], V[oldest], framing.n_fft)
            if i == self._settings.n_iter - 1:
                result = _step(Z[oldest], X[oldest], V[oldest], classic, last=True)
            Y, previous = _step(Z, X, V, classic), s

        self._final_sum[..., : framing.n_fft] += self._waveform(Y[oldest])
        self._final_sum, self._mixture_sum, self._coverage = (
            s[..., framing.hop_length :] for s in (self._final_sum, self._mixture_sum, c)
        )
        self._live, self._newest = (X[others], V[others], Y[others]), Y[..., -1:, :]
        return result


def _unwrap(before: Array, X: Array, V: Array, framing: Framing, classic: bool) -> Array:
    """Starts a frame from the one before, or from the mixture where that is silent."""
    unwrapped = before * phasor(2 * np.pi * advances(V, framing)).astype(X.dtype)
    return _start(X, V, with_magnitude(np.where(before == 0, X, unwrapped), V), classic)


def _loudness(V: Array) -> Array:
    """Each source's share of a frame's power."""
    scaled = ratio(V, V.max((0, -1), keepdims=True))
    return power_shares(np.linalg.norm(scaled, axis=-1, keepdims=True))
