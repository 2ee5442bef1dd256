"""The sinusoidal phase model, the onsets at which it fails, and how well it fits."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from phasefast._core import kernels
from phasefast._phase.von_mises import concentration
from phasefast._runtime.arrays import (
    REAL,
    Array,
    as_array,
    as_magnitude,
    as_real,
    as_spectrogram,
    broadcast,
    check_values,
)
from phasefast._runtime.layout import empty_spectrogram, signal_rows, spectrogram_rows
from phasefast._runtime.threads import get_num_threads
from phasefast._transform.framing import Framing, FramingOptions


def sinusoidal_frequencies(magnitude: ArrayLike, **framing: Unpack[FramingOptions]) -> Array:
    """The frequency of the sinusoid that rules each bin, in cycles per sample.

    A peak is a local maximum above 1% of its frame's maximum. A parabola through three log
    magnitudes gives its frequency, and neighbouring peaks divide the bins between them in
    proportion to their heights. In a frame with no peak, each bin keeps its own frequency.

    Parameters
    ----------
    magnitude : (..., bins, frames), not negative
    **framing : as given to `stft`

    Returns
    -------
    (..., bins, frames), in cycles per sample

    Examples
    --------
    >>> tone = np.sin(2 * np.pi * 0.1234 * np.arange(4096))
    >>> print(f"{pf.sinusoidal_frequencies(abs(pf.stft(tone)))[253, 4]:.4f}")
    0.1234
    """
    magnitude, frames = magnitude_arguments(magnitude, framing)
    result = empty_spectrogram(magnitude.shape, magnitude.dtype)
    kernels[magnitude.dtype].sinusoidal_frequencies(
        frames.plan(magnitude.dtype),
        spectrogram_rows(magnitude),
        spectrogram_rows(result),
        get_num_threads(),
    )
    return result


def sinusoidal_phase(
    magnitude: ArrayLike,
    *,
    phase: ArrayLike | None = None,
    known: ArrayLike | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """A phase for a magnitude spectrogram, unwrapped from frame to frame.

    Each bin's phase advances by `2 * pi * hop_length` times its `sinusoidal_frequencies`. Errors
    add up from frame to frame, so the model is at its best soon after a known phase.

    Parameters
    ----------
    magnitude : (..., bins, frames), not negative
    phase : radians, broadcast to `magnitude`. Without it, the first frame is that of a pulse at
        the centre of the window.
    known : boolean, broadcast to `magnitude`, so `(frames,)` marks whole frames. Where it is true
        the result is `phase`, and unwrapping goes on from there. By default, the first frame.
        Elsewhere `phase` has no effect, and may be NaN.
    **framing : as given to `stft`

    Returns
    -------
    (..., bins, frames), in radians; within [-pi, pi] wherever it was not given

    Examples
    --------
    >>> S = pf.stft(np.sin(2 * np.pi * 0.1234 * np.arange(8192)), center=False)
    >>> phase = pf.sinusoidal_phase(abs(S), phase=np.angle(S))  # from the first frame alone
    >>> bool(abs(np.exp(1j * phase[253, 3]) - np.exp(1j * np.angle(S[253, 3]))) < 0.1)
    True
    """
    magnitude, frames = magnitude_arguments(magnitude, framing)
    given = known_phase(magnitude, phase, known)
    result = empty_spectrogram(magnitude.shape, magnitude.dtype) if given is None else given
    kernels[magnitude.dtype].sinusoidal_phase(
        frames.plan(magnitude.dtype),
        spectrogram_rows(magnitude),
        spectrogram_rows(result),
        given is not None,
        get_num_threads(),
    )
    return result


def detect_onsets(magnitude: ArrayLike) -> Array:
    """The frames in which a source starts something new, as `pu_iter` finds them.

    A frame is an onset if the rises in magnitude since the frame before hold over a fifth of its
    energy. No later frame is looked at, so an attack may mark two or three frames in a row. Silence
    is taken to come before the first frame.

    Parameters
    ----------
    magnitude : (..., bins, frames), not negative

    Returns
    -------
    (..., frames), boolean

    Examples
    --------
    >>> magnitude = np.outer([0, 1, 0], [0.0, 1.0, 0.7, 0.5, 2.0, 1.4])  # a note, struck twice
    >>> np.flatnonzero(pf.detect_onsets(magnitude))
    array([1, 4])
    """
    magnitude, _ = magnitude_arguments(magnitude, {})
    onsets = np.empty((*magnitude.shape[:-2], magnitude.shape[-1]), bool)
    kernels[magnitude.dtype].detect_onsets(
        spectrogram_rows(magnitude), signal_rows(onsets), get_num_threads()
    )
    return onsets


def phase_concentration(spectrogram: ArrayLike, **framing: Unpack[FramingOptions]) -> Array:
    """How closely a signal's phase follows the sinusoidal model, as a von Mises kappa.

    Each phase at a peak or beside one is predicted from the frame before, and kappa is the
    maximum-likelihood concentration of the errors: 0 if they are uniform or there are no peaks, and
    about one over their variance if they are small. It is at most a million. Frames overlap, so
    even noise scores above 0: compare signals under one framing.

    Parameters
    ----------
    spectrogram : a complex STFT `(..., bins, frames)`
    **framing : as given to `stft`

    Returns
    -------
    (...)

    Examples
    --------
    >>> tone, noise = np.sin(0.3 * np.arange(44100)), np.random.default_rng(0).random(44100) - 0.5
    >>> kappas = pf.phase_concentration(pf.stft([tone, noise]))
    >>> bool(kappas[0] > 3 * kappas[1])
    True
    """
    spectrogram, frames = spectrogram_arguments(spectrogram, framing)
    agreement = np.empty(spectrogram.shape[:-2])
    kernels[spectrogram.dtype].sinusoidal_agreement(
        frames.plan(spectrogram.dtype),
        spectrogram_rows(spectrogram),
        agreement.reshape(-1),
        get_num_threads(),
    )
    return concentration(agreement).astype(REAL[spectrogram.dtype])


def spectrogram_arguments(spectrogram: ArrayLike, options: FramingOptions) -> tuple[Array, Framing]:
    spectrogram = as_spectrogram("spectrogram", spectrogram)
    if spectrogram.dtype.kind != "c":
        raise TypeError(
            f"spectrogram has dtype {spectrogram.dtype} and so no phase; pass a complex STFT"
        )
    framing = Framing.of_spectrogram("spectrogram", spectrogram.shape, options)
    check_values("spectrogram", spectrogram, growth=8)
    return spectrogram, framing


def magnitude_arguments(magnitude: ArrayLike, options: FramingOptions) -> tuple[Array, Framing]:
    magnitude = as_magnitude("magnitude", magnitude)
    framing = Framing.of_spectrogram("magnitude", magnitude.shape, options)
    check_values("magnitude", magnitude, growth=2, magnitude=True)
    return magnitude, framing


def known_phase(magnitude: Array, phase: ArrayLike | None, known: ArrayLike | None) -> Array | None:
    """A new spectrogram with the phase where it is known and NaN elsewhere, or None if nowhere."""
    if phase is None:
        if known is not None:
            raise ValueError("known marks where phase is kept, but no phase was given")
        return None
    phase = as_real("phase", phase, "; take np.angle(phase)")
    known = np.arange(magnitude.shape[-1]) == 0 if known is None else as_array("known", known)
    if known.dtype != bool:
        raise TypeError(f"known must be a boolean mask, but has dtype {known.dtype}")
    everywhere = broadcast("phase", phase, magnitude.shape, "that of magnitude")
    known = broadcast("known", known, magnitude.shape, "that of magnitude")
    try:
        check_values("phase", phase)
    except ValueError:  # only where it is known does it matter, which takes longer to see
        check_values("phase", np.where(known, phase, 0))
    given = empty_spectrogram(magnitude.shape, magnitude.dtype)
    given.fill(np.nan)
    np.copyto(given, everywhere, where=known)
    return given
