"""One signal from its magnitude: the sinusoidal model and Griffin-Lim."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from phasefast._phase.griffinlim import GriffinLimTask
from phasefast._phase.sinusoidal import known_phase, magnitude_arguments
from phasefast._runtime.arrays import Array
from phasefast._runtime.scalars import Callback, Seed
from phasefast._transform.framing import Framing, FramingOptions
from phasefast.reference._elementwise import mismatch, phasor, spectral_convergence, with_magnitude
from phasefast.reference._transform import WEAK_FOR_TRANSFORMS, analyze, synthesize

if TYPE_CHECKING:
    from typing_extensions import Unpack

#: A peak is higher than this share of its frame's maximum.
PEAK_FLOOR = 0.01


def sinusoidal_frequencies(magnitude: ArrayLike, **framing: Unpack[FramingOptions]) -> Array:
    """`phasefast.sinusoidal_frequencies` in numpy."""
    magnitude, frames = magnitude_arguments(magnitude, framing)
    frequencies = fit_sinusoids(magnitude.swapaxes(-1, -2)) / frames.n_fft
    return frequencies.astype(magnitude.dtype).swapaxes(-1, -2)


def sinusoidal_phase(
    magnitude: ArrayLike,
    *,
    phase: ArrayLike | None = None,
    known: ArrayLike | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """`phasefast.sinusoidal_phase` in numpy."""
    magnitude, frames = magnitude_arguments(magnitude, framing)
    given = known_phase(magnitude, phase, known)
    steps = advances(magnitude.swapaxes(-1, -2), frames)
    # The first frame is that of a pulse at the centre of the window.
    centre = frames.lead + frames.win_length / 2
    steps[..., 0, :] = -np.arange(frames.bins) * centre / frames.n_fft
    turns = np.cumsum(steps, axis=-2)

    if given is not None:
        given = given.swapaxes(-1, -2)
        is_given = ~np.isnan(given)
        correction = np.where(is_given, given.astype(np.float64) / (2 * np.pi) - turns, 0)
        last_given = np.maximum.accumulate(is_given * np.arange(turns.shape[-2])[:, None], axis=-2)
        turns += np.take_along_axis(correction, last_given, axis=-2)
    radians: Array = (turns - np.rint(turns)).astype(magnitude.dtype) * (2 * np.pi)
    return (radians if given is None else np.where(is_given, given, radians)).swapaxes(-1, -2)


def advances(magnitudes: Array, framing: Framing) -> Array:
    """How far each bin's phase moves in one hop, in turns, as float64."""
    return fit_sinusoids(magnitudes) * (framing.hop_length / framing.n_fft)


def rotations(magnitudes: Array, framing: Framing) -> Array:
    """The same as unit phasors, in the precision of the magnitudes."""
    turns = advances(magnitudes, framing)
    return phasor((turns - np.rint(turns)).astype(magnitudes.dtype) * (2 * np.pi))


def is_peak(magnitudes: Array) -> Array:
    """For each bin but the first and the last."""
    below, middle, above = magnitudes[..., :-2], magnitudes[..., 1:-1], magnitudes[..., 2:]
    floor = PEAK_FLOOR * magnitudes.max(-1, keepdims=True)
    peaks: Array = (middle > below) & (middle >= above) & (middle > floor)
    return peaks


def fit_sinusoids(magnitudes: Array) -> Array:
    """For each bin, the frequency of the peak that rules it, in bins, as float64."""
    bins = magnitudes.shape[-1]
    frames = magnitudes.reshape(-1, bins)
    below, middle, above = frames[:, :-2], frames[:, 1:-1], frames[:, 2:]
    t, k = np.nonzero(is_peak(frames))
    height = middle[t, k]

    least = np.finfo(frames.dtype).tiny  # keeps the log of a silent bin finite
    a, c = (np.log(np.maximum(side[t, k] / height, least)) for side in (below, above))
    frequency = (k + 1) + 0.5 * (a - c) / (a + c)

    # A peak rules from the bin after its border with the one before, or from its frame's first.
    share = height[:-1] / (height[:-1] + height[1:])
    after_border = k[:-1] + 2 + (share * np.diff(k).astype(frames.dtype)).astype(int)
    first_bin = np.zeros_like(k)
    first_bin[1:] = np.where(t[1:] == t[:-1], after_border, 0)
    next_first_bin = np.roll(first_bin, -1)
    widths = np.where(next_first_bin > 0, next_first_bin, bins) - first_bin

    result = np.tile(np.arange(bins, dtype=np.float64), (len(frames), 1))
    result[t[first_bin == 0]] = np.repeat(frequency, widths).reshape(-1, bins)
    return result.reshape(magnitudes.shape)


def griffinlim(
    S: ArrayLike,
    *,
    n_iter: int = 32,
    momentum: float = 0.99,
    init: str | None = "random",
    rng: Seed = None,
    random_state: Seed = None,
    length: int | None = None,
    dtype: DTypeLike | None = None,
    callback: Callback | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """`phasefast.griffinlim` in numpy."""
    task = GriffinLimTask.of(
        S, framing, n_iter, momentum, init, rng, random_state, length, dtype, callback
    )
    frames, length = task.framing, task.output.shape[-1]
    target = np.ascontiguousarray(task.magnitude.swapaxes(-1, -2))
    spectra = target + 0j if task.phase is None else target * phasor(task.phase.swapaxes(-1, -2))
    project = partial(with_magnitude, magnitude=target)
    signal = iterate_signal(
        spectra, target, project, frames, length, task.n_iter, task.momentum, task.callback
    )
    return task.output.deliver(signal)


def iterate_signal(
    spectra: Array,
    target: Array,
    step: Callable[[Array], Array],
    framing: Framing,
    length: int,
    n_iter: int,
    momentum: float,
    callback: Callback | None,
) -> Array:
    """Makes `spectra` consistent and applies `step`, `n_iter` times, and returns their signal."""
    previous = None
    for i in range(n_iter if length else 0):
        signal = synthesize(spectra, framing, length)
        if callback:
            energies = mismatch(analyze(signal, framing), target, framing.n_fft)
            callback(i, spectral_convergence(energies))
        ahead = signal if previous is None else signal + momentum * (signal - previous)
        spectra, previous = step(analyze(ahead, framing)), signal
    return synthesize(spectra, framing, length, weak=WEAK_FOR_TRANSFORMS)
