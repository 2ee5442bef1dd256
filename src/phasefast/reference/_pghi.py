"""Phase gradient heap integration. Phases are in turns, and measured from the window's centre."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from phasefast._runtime.arrays import Array, DType
from phasefast._transform.framing import Framing
from phasefast.reference._transform import frame_window

#: A frame and a bin.
type Cell = tuple[int, int]

#: Magnitudes count as at least this share of their tile's greatest.
FLOOR = 2.0**-24


def pghi_of_each(V: Array, framing: Framing, sharpness: float = 1) -> Array:
    """The phases, in radians, of `(..., frames, bins)`."""
    phase = np.empty_like(V)
    for row in np.ndindex(V.shape[:-2]):
        phase[row] = pghi(V[row], framing, sharpness)
    return phase


def pghi(V: Array, framing: Framing, sharpness: float) -> Array:
    """The phases, in radians, of one spectrogram `(frames, bins)`."""
    frames, bins = V.shape
    integrator = Integrator(framing, V.dtype, sharpness)
    bordered, turns = np.pad(V, [(1, 1), (0, 0)], "edge"), np.zeros(V.shape)
    length = max(2**14 // bins, 32)
    for first in range(0, max(frames - 1, 1), length - 1):  # tiles share a frame
        integrator.fill(turns[first:][:length], bordered[first:][: length + 2], first > 0)
    return integrator.radians(turns)


class Integrator:
    """The magnitudes' slopes are multiplied by `sharpness`, which is 1 unless they were blurred."""

    def __init__(self, framing: Framing, dtype: DType, sharpness: float) -> None:
        n_fft, hop_length, bins = framing.n_fft, framing.hop_length, np.arange(framing.bins)
        centre, gamma = gaussian_fit(frame_window(framing, dtype))
        aspect = hop_length * n_fft / gamma
        # `slope` is low by this factor on a sinusoid's peak.
        correction = (1 + np.exp(np.pi * gamma / n_fft**2 / 2)) / 2
        self.time_gain = sharpness * correction * aspect / (2 * np.pi)
        self.bin_gain = -sharpness / (2 * np.pi * aspect)
        self.advances, self.delays = bins * hop_length % n_fft / n_fft, bins * centre / n_fft
        self.dtype = dtype

    def fill(self, turns: Array, bordered: Array, continued: bool) -> None:
        """From the magnitudes of a tile, and of a frame on either side of it."""
        tile = np.pad(bordered, [(0, 0), (1, 1)], "reflect")
        roots = np.sqrt(np.maximum(tile / max(tile.max(), np.finfo(self.dtype).tiny), FLOOR))
        # For a Gaussian window, these are the slopes of the phase.
        in_time = self.advances + self.time_gain * slope(roots[1:-1].T).T
        in_bins = self.bin_gain * slope(roots[:, 1:-1])
        integrate(turns, roots[1:-1, 1:-1], in_time, in_bins, continued)

    def radians(self, turns: Array) -> Array:
        turns = turns - self.delays
        radians: Array = (2 * np.pi * (turns - np.rint(turns))).astype(self.dtype)
        return radians

    def turns(self, spectrum: Array) -> Array:
        """Adding 0 clears the signs of zeros, whose phase is 0."""
        turns: Array = np.angle(spectrum + 0) / (2 * np.pi) + self.delays
        return turns


def gaussian_fit(window: Array) -> tuple[float, float]:
    """The centre and gamma of the `exp(-pi (n - centre)**2 / gamma)` whose energy lies alike."""
    energy, n = np.square(window, dtype=np.float64), np.arange(len(window))
    if not energy.any():
        return 0, 1
    centre = np.average(n, weights=energy)
    return centre, max(4 * np.pi * np.average((n - centre) ** 2, weights=energy), 1)


def slope(roots: Array) -> Array:
    """That of the log magnitude down the first axis, in a form that is bounded beside zeros."""
    before, middle, after = roots[:-2], roots[1:-1], roots[2:]
    bounded: Array = 4 * (after - before) / (before + 2 * middle + after)
    return bounded


def integrate(turns: Array, roots: Array, in_time: Array, in_bins: Array, continued: bool) -> None:
    """Gives each cell the mean of what its finished neighbours predict, weighted by magnitude."""
    grades = roots.astype(np.float32).view(np.uint32) >> 19  # 16 to an octave
    bins = roots.shape[1]
    seeds = [(0, k) for k in range(bins)] if continued else [divmod(int(grades.argmax()), bins)]

    def predict(source: Cell, cell: Cell) -> float:
        slopes = in_time if source[0] != cell[0] else in_bins
        step = (slopes[source] + slopes[cell]) / 2
        return float(turns[source] + (step if source < cell else -step))

    finished = set(seeds)
    for cell, origin in flood(grades, seeds):
        first = predict(origin, cell)
        sources = [source for source in neighbours(cell) if source in finished]
        errors = [predict(source, cell) - first for source in sources]
        weights = [float(roots[source]) ** 2 for source in sources]
        spread = sum(w * (e - round(e)) for w, e in zip(weights, errors, strict=True))
        turns[cell] = first + spread / sum(weights)
        finished.add(cell)


def neighbours(cell: Cell) -> list[Cell]:
    t, k = cell
    return [(t + 1, k), (t, k + 1), (t - 1, k), (t, k - 1)]


def flood(grades: Array, seeds: list[Cell]) -> Iterator[tuple[Cell, Cell]]:
    """Each cell but the seeds, and the one that it was reached from; the highest grade first."""
    unseen = set(np.ndindex(grades.shape)) - set(seeds)
    waiting: dict[int, list[tuple[Cell, Cell | None]]] = defaultdict(list)
    for seed in seeds:
        waiting[int(grades[seed])].append((seed, None))
    while waiting:
        for cell, origin in waiting.pop(max(waiting)):
            if origin is not None:
                yield cell, origin
            for neighbour in neighbours(cell):
                if neighbour in unseen:
                    unseen.remove(neighbour)
                    waiting[int(grades[neighbour])].append((neighbour, cell))
