"""The likeliest values of missing samples, given a model of the signal's spectrogram."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, linalg

from phasefast._runtime.arrays import Array
from phasefast._transform.stft import stft

#: The most samples that are solved for at once. The cost of a block is cubic in them.
BLOCK = 512
#: No variance is under this share of the greatest, which bounds the equations' condition.
FLOOR = 1e-10
#: The weight of the next bin on either side, when powers are averaged into a variance.
BLUR = 0.15


class GapSolver:
    """Minimises `sum(|S|**2 / v)` over the missing samples, where `v` is the smoothed `|S|**2`.

    The sum runs over two STFTs, a long one for steady partials and a short one for speech and
    attacks. Each counts for most where it is sparsest, so neither has to be chosen. Like
    autoregressive interpolation, this uses the sound samples up to the very edge of a gap.
    """

    def __init__(self, win_length: int) -> None:
        hops = (max(win_length // divisor, 2) for divisor in (2, 16))
        self._sizes = [4 * fft.next_fast_len(hop, real=True) for hop in hops]
        self._span = max(win_length // 2, 4)

    def refine(self, signal: Array, missing: Array) -> None:
        """Solves for one block of the `missing` positions after another, in place."""
        first = 0
        while first < len(missing):
            last = min(first + BLOCK, int(np.searchsorted(missing, missing[first] + self._span)))
            self._solve(signal, missing[first:last])
            first = last

    def _solve(self, signal: Array, block: Array) -> None:
        margin = 2 * max(self._sizes)
        start, stop = block[0] - margin, block[-1] + margin
        context = np.zeros(stop - start)
        context[max(-start, 0) : len(signal) - start] = signal[max(start, 0) : stop]
        peak = np.abs(context).max()
        if peak == 0:
            return
        context /= peak
        curvature, slope = np.zeros((len(block), len(block))), np.zeros(len(block))
        for size in self._sizes:
            _add_cost(context, block - start, size, curvature, slope)
        if curvature.any():
            factor = linalg.cho_factor(curvature, overwrite_a=True, check_finite=False)
            signal[block] -= peak * linalg.cho_solve(factor, slope, check_finite=False)


def _add_cost(context: Array, block: Array, size: int, curvature: Array, slope: Array) -> None:
    """Adds the derivatives in `context[block]` of the cost of the Hann frames over the block."""
    hop, span = size // 4, block[-1] - block[0] + 1
    # The frames lie evenly around the block, with one more on either side for the variances.
    count = (span + size) // hop - 1
    start = block[0] + (span - size - (count - 1) * hop) // 2
    S = stft(context[start - hop : start + count * hop + size], n_fft=size, center=False).T
    power = S.real**2 + S.imag**2
    power = power[:-2] + power[1:-1] + power[2:]
    power[:, 1:-1] += BLUR * (power[:, :-2] + power[:, 2:])
    peak = power.max()
    if peak < FLOOR**4:  # silence, beside a context whose peak is 1
        return
    weights = size / (power + FLOOR * peak)

    # Weighting a frame's bins is a circular convolution of its windowed samples.
    responses, filtered = fft.irfft(weights), fft.irfft(weights * S[1:-1])
    positions = block - start - hop * np.arange(count)[:, None]
    windows = np.sin(np.pi / size * positions) ** 2 * ((positions > 0) & (positions < size))
    slope += (windows * np.take_along_axis(filtered, positions % size, -1)).sum(0)
    lags = responses[:, np.arange(1 - span, span) % size]
    toeplitz = sliding_window_view(lags, span, axis=-1)[:, ::-1]
    if span > len(block):
        toeplitz = toeplitz[:, block[:, None] - block[0], block - block[0]]
    curvature += np.einsum("ti,tj,tij->ij", windows, windows, toeplitz)
