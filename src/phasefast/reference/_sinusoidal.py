"""The sinusoidal phase model, the onsets at which it fails, and how well it fits."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from phasefast._phase.sinusoidal import known_phase, magnitude_arguments, spectrogram_arguments
from phasefast._phase.von_mises import concentration
from phasefast._runtime.arrays import Array
from phasefast._transform.framing import Framing, FramingOptions
from phasefast.reference._elementwise import (
    phasor,
    ratio,
)

#: A peak is higher than this share of its frame's maximum.
PEAK_FLOOR = 0.01
#: The share of a frame's energy that is new in an onset.
ONSET_FLUX = 0.2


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


def detect_onsets(magnitude: ArrayLike) -> Array:
    """`phasefast.detect_onsets` in numpy."""
    return find_onsets(magnitude_arguments(magnitude, {})[0].swapaxes(-1, -2))


def phase_concentration(spectrogram: ArrayLike, **framing: Unpack[FramingOptions]) -> Array:
    """`phasefast.phase_concentration` in numpy."""
    spectrogram, frames = spectrogram_arguments(spectrogram, framing)
    S = spectrogram.swapaxes(-1, -2)
    V = np.abs(S)
    phasors, V = S * ratio(1, V), V[..., 1:, :]
    errors = phasors[..., 1:, :] * (phasors[..., :-1, :] * rotations(V, frames)).conj()

    peaks, chosen = is_peak(V), np.zeros(V.shape, bool)
    for neighbours in (np.s_[..., :-2], np.s_[..., 1:-1], np.s_[..., 2:]):
        chosen[neighbours] |= peaks
    chosen &= errors != 0  # zero has no phase
    cosines = (errors.real * chosen).sum((-2, -1), dtype=np.float64)
    return concentration(cosines / np.maximum(chosen.sum((-2, -1)), 1)).astype(V.dtype)


def find_onsets(V: Array) -> Array:
    scale = ratio(1, V.max(-1, keepdims=True))
    rises = np.maximum(np.diff(V, axis=-2, prepend=V.dtype.type(0)), 0)
    onsets: Array = ((rises * scale) ** 2).sum(-1) > ONSET_FLUX * ((V * scale) ** 2).sum(-1)
    return onsets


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
