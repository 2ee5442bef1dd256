"""Long signals in pieces: spectrograms then take bounded memory, and progress can be shown."""

from collections.abc import Callable, Iterable

import numpy as np

from phasefast._runtime.arrays import Array

#: Samples of each channel in a piece: 24 s at 44.1 kHz.
SEGMENT = 1 << 20

#: Wraps the pieces as they are worked on, as `tqdm` does.
type Progress = Callable[[range], Iterable[int]]


def in_segments(
    solve: Callable[[slice], Array], length: int, n_fft: int, progress: Progress | None
) -> Array:
    """Joins `solve(span)`, `(..., samples)`, over spans that cover `length` samples.

    Each span has a margin, whose result is dropped. Neighbours are then cross-faded linearly, so
    sources that sum to the mixture in both still do.
    """
    fade, margin = n_fft, 4 * n_fft
    size = max(SEGMENT, 4 * margin)
    joined = np.empty(0)
    starts = range(0, max(length - fade, 1), size)
    for start in progress(starts) if progress else starts:
        stop, first = min(start + size + fade, length), max(start - margin, 0)
        piece = solve(slice(first, stop + margin))[..., start - first : stop - first]
        if start == 0:
            joined = np.empty((*piece.shape[:-1], length), piece.dtype)
        else:
            before = joined[..., start : start + fade]
            piece[..., :fade] = before + np.linspace(0, 1, fade) * (piece[..., :fade] - before)
        joined[..., start:stop] = piece
    return joined
