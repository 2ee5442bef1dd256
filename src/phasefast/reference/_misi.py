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
from phasefast.reference._appraisal import NO_VERDICT, Appraisal, appraise
from phasefast.reference._elementwise import (
    mismatch,
    phasor,
    power_shares,
    ratio,
    spectral_convergence,
    with_magnitude,
)
from phasefast.reference._misi_rule import ANCHOR, is_settled, last_step, start, step
from phasefast.reference._mixing import Observed, finish, signal_length, spectra_of
from phasefast.reference._sinusoidal import advances
from phasefast.reference._transform import (
    analyze,
    dual_window,
    frame_window,
    overlap_add,
    split,
    synthesize,
)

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
    X, given = spectra_of(problem)
    verdict = NO_VERDICT if classic else appraise(X, given, problem.residual)
    seen = Observed.of(X, given * verdict.gains, problem.residual)
    return iterate_sources(
        problem,
        start(seen, classic),
        seen,
        lambda Z, last: (last_step if last else step)(Z, seen, classic, verdict),
        0 if problem.is_settled else n_iter,
        0 if classic else MOMENTUM,
        callback,
    )


def iterate_sources(
    problem: Problem,
    Y: Array,
    seen: Observed,
    improve: Callable[[Array, bool], Array],
    n_iter: int,
    momentum: float,
    callback: Callback | None,
) -> Array:
    """From `Y`, makes the sources consistent and applies `improve(Z, last)`, `n_iter` times."""
    frames, length = problem.framing, signal_length(problem)

    previous = np.zeros(0)
    for i in range(n_iter):
        s = synthesize(Y, frames, length)
        if callback:
            callback(i, spectral_convergence(_mismatch(analyze(s, frames), seen, frames)))
        Z = analyze(s + momentum * (s - previous) if momentum and i else s, frames)
        Y, previous = improve(Z, i == n_iter - 1), s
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
    X, given = spectra_of(problem)
    processor, popped = OnlineMisi(problem.framing, settings, problem.residual, trace), []
    for t in range(problem.frames):
        now = np.s_[..., t : t + 1, :]
        processor.push(X[now], given[now])
        if t >= settings.lookahead:
            popped.append(processor.pop())
    popped += [processor.pop() for _ in range(problem.frames - len(popped))]
    Y = np.concatenate(popped, axis=-2)
    if callback and trace is not None:
        for i, energies in enumerate(trace):
            callback(i, spectral_convergence(energies))
    return finish(problem, Y)


def _mismatch(Z: Array, seen: Observed, framing: Framing) -> Array:
    return mismatch(Z[: seen.given], seen.V[: seen.given], framing.n_fft)


class OnlineMisi:
    """Push a frame; once `lookahead` more have followed it, or at the end, pop its sources.

    Frames keep their axis, of size 1. Waveforms start with the oldest live frame.
    """

    def __init__(
        self, framing: Framing, settings: OnlineSettings, residual: bool, trace: Array | None = None
    ) -> None:
        self._framing, self._settings, self._trace = framing, settings, trace
        self._residual, self._appraisal = residual, Appraisal(residual, live=True)
        self._verdict = NO_VERDICT  # on the frames pushed
        self._seen: list[Observed] = []  # the live frames
        self._coverage = np.zeros(0)

    def _begin(self, X: Array, V: Array) -> None:
        n_fft = self._framing.n_fft
        self._window = frame_window(self._framing, X.dtype)
        self._dual = dual_window(self._framing, X.dtype)
        self._final_sum = np.zeros((*V.shape[:-2], n_fft), V.dtype)  # of the frames popped
        self._mixture_sum = np.zeros_like(self._final_sum[0])  # of the frames pushed
        self._coverage = np.zeros(n_fft, V.dtype)  # by the frames pushed
        self._newest = np.zeros(V.shape, X.dtype)
        self._sources = self._newest[..., :0, :]  # of the live frames

    def _waveform(self, spectra: Array) -> Array:
        frames = fft.irfft(spectra, self._framing.n_fft) * self._dual
        return overlap_add(frames, self._framing.hop_length)

    def push(self, X: Array, given: Array) -> None:
        classic = self._settings.classic
        if not classic:
            self._verdict = self._appraisal.add(X[..., 0, :], given[..., 0, :])
        seen = Observed.of(X, given * self._verdict.gains, self._residual)
        if not self._coverage.size:
            self._begin(X, seen.V)
        else:
            self._final_sum, self._mixture_sum, self._coverage = (
                np.concatenate(
                    [s, np.zeros_like(s, shape=(*s.shape[:-1], self._framing.hop_length))], -1
                )
                for s in (self._final_sum, self._mixture_sum, self._coverage)
            )
        unwraps = self._settings.sinusoidal and seen.estimates is None
        unwrapped = _unwrap(self._newest, seen, self._framing) if unwraps else None
        self._newest = start(seen, classic, unwrapped)
        self._seen.append(seen)
        self._sources = np.concatenate([self._sources, self._newest], axis=-2)
        self._mixture_sum[..., -self._framing.n_fft :] += self._waveform(X)
        self._coverage[-self._framing.n_fft :] += self._window * self._dual

    def pop(self) -> Array:
        seen, first = _joined(self._seen), self._seen.pop(0)
        V, Y, framing, classic = seen.V, self._sources, self._framing, self._settings.classic
        oldest, others = np.s_[..., :1, :], np.s_[..., 1:, :]

        # The frames still to come are guessed to hold a share of the mixture.
        c = self._coverage
        missing = (1 - c) * (1 if classic else GUESS)
        x = ratio(self._mixture_sum, c * (c > np.finfo(c.dtype).eps ** 2))
        guess = missing * x * (1 / len(V) if classic else _loudness(V[..., -1, :]))

        result, previous, settled = Y[oldest], None, is_settled(first)
        for i in range(0 if settled.all() else self._settings.n_iter):
            s = (self._final_sum + self._waveform(Y) + guess) / (c + missing)
            ahead = s if classic or previous is None else s + MOMENTUM * (s - previous)
            Z = fft.rfft(split(ahead, framing) * self._window)
            if self._trace is not None:
                self._trace[i] += _mismatch(Z[oldest], first, framing)
            if i == self._settings.n_iter - 1:
                result = last_step(Z[oldest], first, classic, self._verdict)
            Y, previous = step(Z, seen, classic, self._verdict, ANCHOR), s
        result, Y = (
            np.where(settled, self._sources[oldest], result),
            np.where(settled, self._sources, Y),
        )

        self._final_sum[..., : framing.n_fft] += self._waveform(Y[oldest])
        self._final_sum, self._mixture_sum, self._coverage = (
            s[..., framing.hop_length :] for s in (self._final_sum, self._mixture_sum, c)
        )
        self._sources, self._newest = Y[others], Y[..., -1:, :]
        return result


def _joined(frames: list[Observed]) -> Observed:
    X, V, estimates, residual = zip(*frames, strict=True)
    joined = None if estimates[0] is None else np.concatenate(estimates, axis=-2)
    return Observed(np.concatenate(X, axis=-2), np.concatenate(V, axis=-2), joined, residual[0])


def _unwrap(before: Array, seen: Observed, framing: Framing) -> Array:
    """The given sources from the frame before, or from the mixture where that is silent."""
    before, V = before[: seen.given], seen.V[: seen.given]
    unwrapped = before * phasor(2 * np.pi * advances(V, framing)).astype(seen.X.dtype)
    return with_magnitude(np.where(before == 0, seen.X, unwrapped), V)


def _loudness(V: Array) -> Array:
    """Each source's share of a frame's power."""
    scaled = ratio(V, V.max((0, -1), keepdims=True))
    return power_shares(np.linalg.norm(scaled, axis=-1, keepdims=True))
