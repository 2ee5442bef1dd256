"""The STFT and its least-squares inverse."""

from typing import Unpack

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, DTypeLike
from scipy import fft

from phasefast._runtime.arrays import REAL, Array, DType, check_values
from phasefast._runtime.layout import for_scipy
from phasefast._transform.edges import ROUNDING, WEAK_FOR_TRANSFORMS
from phasefast._transform.framing import Framing, FramingOptions
from phasefast._transform.stft import istft_arguments, stft_arguments
from phasefast.reference._elementwise import ratio


def stft(
    y: ArrayLike,
    *,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """`phasefast.stft` in numpy."""
    y, frames, output = stft_arguments(y, Framing.of(**framing), dtype, out)
    check_values("y", y)
    return output.deliver(analyze(y, frames).swapaxes(-1, -2))


def istft(
    stft_matrix: ArrayLike,
    *,
    dtype: DTypeLike | None = None,
    length: int | None = None,
    out: Array | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """`phasefast.istft` in numpy."""
    spectra, frames, output = istft_arguments(stft_matrix, framing, dtype, length, out)
    check_values("stft_matrix", spectra)
    signal = synthesize(
        spectra.swapaxes(-1, -2), frames, output.shape[-1], weak=WEAK_FOR_TRANSFORMS
    )
    return output.deliver(signal)


def frame_window(framing: Framing, dtype: DType) -> Array:
    """The window, centred in a frame."""
    window = np.zeros(framing.n_fft, REAL[dtype])
    window[framing.lead :][: framing.win_length] = framing.window
    return window


def dual_window(framing: Framing, dtype: DType) -> Array:
    """The window under which a complete overlap-add is the inverse, with nothing to divide by."""
    window, in_hop = frame_window(framing, dtype), np.arange(framing.n_fft) % framing.hop_length
    dual: Array = window / np.bincount(in_hop, window**2)[in_hop].astype(window.dtype)
    return dual


def split(signal: Array, framing: Framing) -> Array:
    """`(..., frames, n_fft)`: a view of a signal that has been padded."""
    return sliding_window_view(signal, framing.n_fft, axis=-1)[..., :: framing.hop_length, :]


def overlap_add(frames: Array, hop_length: int) -> Array:
    """Sums `(..., frames, size)`, each a hop after the last, a hop's width at a time."""
    *leading, count, size = frames.shape
    overlap = -(-size // hop_length)
    blocks = np.zeros((*leading, count + overlap - 1, hop_length), frames.dtype)
    for i in range(overlap):
        part = frames[..., i * hop_length : (i + 1) * hop_length]
        blocks[..., i : i + count, : part.shape[-1]] += part
    signal = blocks.reshape(*leading, (count + overlap - 1) * hop_length)
    return signal[..., : size + (count - 1) * hop_length]


def analyze(signal: Array, framing: Framing) -> Array:
    if framing.center:
        signal = framing.padded(signal)
    spectra: Array = fft.rfft(split(signal, framing) * frame_window(framing, signal.dtype))
    return spectra


def synthesize(spectra: Array, framing: Framing, length: int, *, weak: float = 0) -> Array:
    """The signal whose STFT is nearest to `spectra` (Griffin and Lim, 1984)."""
    window = frame_window(framing, spectra.dtype)
    frames = fft.irfft(for_scipy(spectra), framing.n_fft)
    count, hop_length = frames.shape[-2], framing.hop_length
    coverage = overlap_add(np.broadcast_to(window**2, (count, framing.n_fft)), hop_length)
    coverage[coverage <= coverage.max() * np.finfo(window.dtype).eps ** 2] = 0
    signal = overlap_add(frames * window, hop_length)
    signal *= ratio(1, coverage)

    if weak:
        position = np.arange(framing.n_fft)
        outer_half = position < np.argmax(window**2)
        head = [] if framing.center else [(0, outer_half)]  # centred, it starts mid-window
        for t, outer in (*head, (count - 1, ~outer_half)):
            start = t * hop_length
            kept = (start + position >= framing.pad) & (start + position < framing.pad + length)
            under = np.s_[..., start : start + framing.n_fft]
            _damp_edge(
                signal[under], frames[..., t, :], framing, coverage[under], kept, outer, weak
            )

    signal = signal[..., framing.pad : framing.pad + length]
    if signal.shape[-1] < length:
        signal = np.pad(signal, [(0, 0)] * (signal.ndim - 1) + [(0, length - signal.shape[-1])])
    return signal


def _damp_edge(
    signal: Array,
    frame: Array,
    framing: Framing,
    coverage: Array,
    kept: Array,
    outer: Array,
    weak: float,
) -> None:
    """Where the coverage D is weak, divides by D plus about the frame's relative mismatch."""
    window = frame_window(framing, signal.dtype)
    offset = np.arange(framing.n_fft) - framing.lead
    under_window = (offset >= 0) & (offset < framing.win_length)
    greatest = coverage[under_window].max()
    well = kept & under_window & (coverage > 0) & (coverage >= weak * greatest)
    damped = kept & under_window & outer & ~well
    if not damped.any():
        return
    peak = np.abs(np.concatenate([frame, signal[..., well]], -1)).max(-1, keepdims=True)

    def power(values: Array) -> Array:
        energy: Array = (ratio(values, peak.astype(np.float64)) ** 2).sum(-1, keepdims=True)
        return energy / max(values.shape[-1], 1)

    # A frame that overlaps no other always matches the result, but not where its window is zero.
    error = np.maximum(power((frame - window * signal)[..., well]), power(frame[..., window == 0]))
    level = power(signal[..., well]) * greatest if well.any() else np.ones(1)
    relative = np.sqrt(ratio(error, level))
    damping = greatest * (relative**2 + np.maximum(relative - ROUNDING, 0))
    signal[..., damped] *= ratio(coverage[damped], coverage[damped] + damping) * (
        (level > 0) | (error == 0)
    )
