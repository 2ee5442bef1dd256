"""The likeliest values of missing samples, given a model of the signal's spectrogram."""

from collections.abc import Iterator
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from phasefast._phase.declick import N_ITER, restore
from phasefast._runtime.arrays import Array
from phasefast._runtime.scalars import Callback
from phasefast._transform.framing import Framing, FramingOptions

#: The most samples that are solved for at once. The cost of a block is cubic in them.
LARGEST_BLOCK = 512
#: Gaps hardly bear on each other across this many sound samples, so a block may end there once it
#: has SMALL_BLOCK samples. One with FULL_BLOCK ends with its gap.
LOOSE_SPACING, SMALL_BLOCK, FULL_BLOCK = 16, 24, 64
#: A thread's part spans about this many long frames. It shares a few with the next part.
PART_FRAMES = 16
#: No variance is under this share of its frame's greatest, which bounds the equations' condition.
VARIANCE_FLOOR = 1e-10
#: A frame whose power is under this is silent, beside a part whose peak is about 1.
SILENT_POWER = 1e-40
#: The weight of the next bin on either side, when powers are averaged into a variance.
BLUR = 0.15


def declick(
    x: ArrayLike,
    damaged: ArrayLike,
    *,
    n_iter: int = N_ITER,
    callback: Callback | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """`phasefast.declick`. Its memory is quadratic in the damage within 32 long frames."""
    return restore(refine_gaps, x, damaged, n_iter, callback, framing)


def refine_gaps(signal: Array, missing: Array, long: Framing, short: Framing) -> Array:
    """One sweep of block Gauss-Seidel over each part, while the other parts stand still."""
    values = []
    for part in _parts(missing, long.n_fft):
        start, stop = part[0] - 2 * long.n_fft, part[-1] + 2 * long.n_fft
        context = np.zeros(stop - start)
        context[max(-start, 0) : len(signal) - start] = signal[max(start, 0) : stop]
        unit = np.ldexp(1.0, np.frexp(np.abs(context).max())[1] - 1)
        curvature, slope = np.zeros((len(part), len(part))), np.zeros(len(part))
        for framing in (long, short):
            _add_cost(context / unit, part - start, framing, curvature, slope)
        steps = np.zeros(len(part))
        for block in _blocks(part, max(long.hop_length, 4)):
            if curvature[block, block].diagonal().all():
                pull = slope[block] - curvature[block] @ steps
                steps[block] = np.linalg.solve(curvature[block, block], pull)
        values.append(signal[part] - unit * steps)
    return np.concatenate(values).astype(signal.dtype)


def _parts(missing: Array, size: int) -> Iterator[Array]:
    begin = 0
    for i, spacing in enumerate(np.diff(missing), 1):
        longest = PART_FRAMES * size * (1 if spacing > LOOSE_SPACING else 2)
        if spacing > size or missing[i] - missing[begin] > longest:
            yield missing[begin:i]
            begin = i
    yield missing[begin:]


def _blocks(part: Array, span: int) -> Iterator[slice]:
    begin = 0
    for i, spacing in enumerate(np.diff(part), 1):
        most = SMALL_BLOCK if spacing > LOOSE_SPACING else FULL_BLOCK
        if i - begin >= (most if spacing > 1 else LARGEST_BLOCK) or part[i] - part[begin] >= span:
            yield slice(begin, i)
            begin = i
    yield slice(begin, len(part))


def _add_cost(
    context: Array, part: Array, framing: Framing, curvature: Array, slope: Array
) -> None:
    """Adds the derivatives in `context[part]` of the cost of the frames that lie evenly over it."""
    size, hop, extent = framing.n_fft, framing.hop_length, part[-1] - part[0] + 1
    count = (extent + size) // hop - 1
    origin = part[0] + int((extent - size - (count - 1) * hop) / 2)
    for start in range(origin, origin + count * hop, hop):
        inside = slice(*part.searchsorted([start, start + size]))
        frames = [context[start + shift :][:size] for shift in (-hop, 0, hop)]
        spectra = np.fft.rfft(frames * framing.window)
        power = (np.abs(spectra) ** 2).sum(0)
        if power.max() <= SILENT_POWER:
            continue
        weights = size / (np.convolve(power, [BLUR, 1, BLUR])[1:-1] + VARIANCE_FLOOR * power.max())
        # Weighting a frame's bins is a circular convolution of its windowed samples.
        response, filtered = np.fft.irfft([weights, weights * spectra[1]], size)
        at = part[inside] - start
        window = framing.window[at]
        slope[inside] += window * filtered[at]
        curvature[inside, inside] += np.outer(window, window) * response[at[:, None] - at]
