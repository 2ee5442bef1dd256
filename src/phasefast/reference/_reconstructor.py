"""Audio from magnitudes, with a few frames of lookahead."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy import fft

from phasefast._phase.divergence import Descent
from phasefast._phase.live_inversion import LOOKAHEAD, N_ITER, LiveInversion
from phasefast._runtime.arrays import COMPLEX, Array, as_real
from phasefast._transform.framing import FramingOptions
from phasefast.reference._bands import BandFit
from phasefast.reference._divergence import frame_level, gradient_step
from phasefast.reference._elementwise import phasor
from phasefast.reference._misi import GUESS
from phasefast.reference._pghi import Integrator
from phasefast.reference._transform import dual_window, frame_window, istft, overlap_add, split
from phasefast.stream._ports import channel_axes


class Reconstructor:
    """`phasefast.stream.Reconstructor` in numpy. It holds all of its samples back until `flush`."""

    def __init__(
        self,
        *,
        lookahead: int = LOOKAHEAD,
        n_iter: int = N_ITER,
        filterbank: ArrayLike | None = None,
        power: float = 1.0,
        channels: int | None = None,
        dtype: DTypeLike | None = np.float32,
        **framing: Unpack[FramingOptions],
    ) -> None:
        self._task = LiveInversion.of(lookahead, n_iter, filterbank, power, framing)
        self._axes, self._dtype = channel_axes(channels), dtype
        self._blocks: list[Array] = []

    def process(self, magnitudes: ArrayLike) -> Array:
        self._blocks.append(np.array(as_real("magnitudes", magnitudes), self._dtype))
        return np.zeros((*self._axes, 0), self._blocks[0].dtype)

    def flush(self, length: int | None = None) -> Array:
        given, framing = np.concatenate(self._blocks, -1).swapaxes(-1, -2), self._task.framing
        self._blocks = []
        spectra = np.empty((*given.shape[:-1], framing.bins), COMPLEX[given.dtype])
        for row in np.ndindex(self._axes):
            _fill(spectra[row], given[row], self._task)
        return istft(spectra.swapaxes(-1, -2), length=length, **framing.options)


def _fill(Z: Array, given: Array, task: LiveInversion) -> None:
    """Starts each frame of `Z` from the one before, and iterates on those that are not final."""
    framing, settings, frames = task.framing, task.settings, len(given)
    fit = None if task.bands is None else BandFit(task.bands, given.dtype)
    V = given if fit is None else fit.spread(given)
    after_silence = np.pad(V, [(2, 0), (0, 0)])
    integrator = Integrator(framing, V.dtype, settings.sharpness)
    window, dual = frame_window(framing, V.dtype), dual_window(framing, V.dtype)

    def start(t: int) -> None:
        turns = np.zeros((2, framing.bins))
        if t > 0:
            turns[0] = integrator.turns(Z[t - 1])
        integrator.fill(turns, after_silence[[t, t + 1, t + 2, t + 2]], continued=True)
        Z[t] = V[t] * phasor(integrator.radians(turns[1]))

    def iterate(oldest: int, end: int) -> None:
        first, hop = max(oldest - framing.n_fft // framing.hop_length, 0), framing.hop_length
        live, under = np.s_[oldest:end], np.s_[(oldest - first) * hop :]
        c = overlap_add(np.tile(window * dual, (end - first, 1)), hop)[under]
        previous = None
        for i in range(settings.n_iter):
            partial = overlap_add(fft.irfft(Z[first:end], framing.n_fft) * dual, hop)[under]
            s = partial / (c + GUESS * (1 - c))
            ahead = s if previous is None else s + settings.momentum * (s - previous)
            found, previous = fft.rfft(split(ahead, framing) * window), s
            step = settings.step if i + 1 < settings.n_iter else 1
            if fit is None:
                Z[live] = gradient_step(found, V[live], frame_level(V[live]), Descent(step=step))
            else:
                Z[live] = fit.step(given[live], found, step)

    for t in range(frames + settings.lookahead):
        if t < frames:
            start(t)
        if t >= settings.lookahead:
            iterate(t - settings.lookahead, min(t + 1, frames))
