"""Audio from magnitudes, with a few frames of lookahead."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike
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


def reconstruct_live(
    magnitudes: ArrayLike,
    *,
    lookahead: int = LOOKAHEAD,
    n_iter: int = N_ITER,
    filterbank: ArrayLike | None = None,
    power: float = 1.0,
    length: int | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """All that a `phasefast.stream.Reconstructor` gives for `(..., bins or bands, frames)`."""
    task = LiveInversion.of(lookahead, n_iter, filterbank, power, framing)
    given = as_real("magnitudes", magnitudes).swapaxes(-1, -2)
    spectra = np.empty((*given.shape[:-1], task.framing.bins), COMPLEX[given.dtype])
    for row in np.ndindex(given.shape[:-2]):
        _fill(spectra[row], given[row], task)
    return istft(spectra.swapaxes(-1, -2), length=length, **task.framing.options)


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
