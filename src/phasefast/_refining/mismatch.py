"""Why stems do not sum to their mixture, which decides what can safely be done about it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from phasefast._refining.levels import NEGLIGIBLE_DB, energy, error_db
from phasefast._runtime.arrays import Array
from phasefast._transform.stft import stft

type Cause = Literal[
    "none", "delay", "levels", "mastering", "missing source", "noise", "leakage", "masks", "unknown"
]

#: A long signal is measured on this many pieces of this many frames, spread over it.
_PIECES, _FRAMES = 24, 32


@dataclass(frozen=True)
class Mismatch:
    """Measures of the error `E = X - S` between the mixture `X` and the stems' sum `S`."""

    level_db: float  #: relative to the mixture
    #: The share of its energy in bins where the stems reach less than half of the mixture.
    out_of_reach: float
    #: `(|X|² - |S|²) / |E|²`, with every bin weighed alike: 1 if `E` is another sound in the
    #: mixture, -1 if it is noise in the stems, and far from both if it is a wrong level.
    side: float
    #: The share of its energy that has the mixture's phase: 1/2 by chance, nearly 1 after a mask.
    in_phase: float
    #: For each stem, how much of `-E` it holds, with every bin weighed alike.
    held: Array
    #: The mean cosine between the stems' phases: 0 for true sources, and about 3/4 after masks.
    coherence: float
    #: The share of it that a filter on `S` explains, at the frequencies that the filter passes.
    #: It is 1 if the filter cuts some off, and leaves the others as they are.
    filtered: float

    @staticmethod
    def of(mixture: Array, stems: Array, n_fft: int) -> Mismatch | None:
        """None if there is no error to speak of."""
        if not NEGLIGIBLE_DB < (level_db := error_db(mixture, stems)) < np.inf:
            return None
        level = (energy(mixture) / mixture.size) ** 0.5
        floor = n_fft * 10 ** (NEGLIGIBLE_DB / 10)
        sums, held = np.zeros((9, n_fft // 2 + 1), complex), np.zeros(len(stems))
        for span in _pieces(mixture - stems.sum(0), _FRAMES * n_fft // 2):
            X, Z = (
                stft(y[..., span], n_fft=n_fft, hop_length=n_fft // 2) / level
                for y in (mixture, stems)
            )
            S, lengths = Z.sum(0), np.abs(Z)
            E, reach, apart = X - S, lengths.sum(0) ** 2, (lengths**2).sum(0)
            x2, s2, e2 = (np.abs(spectrum) ** 2 for spectrum in (X, S, E))
            alike = 1 / (x2 + s2 + floor)
            terms = (
                E * S.conj(),
                s2,
                e2,
                e2 * (x2 > 4 * reach),
                (E * X.conj()).real ** 2 / (x2 + floor),
                (x2 - s2) * alike,
                e2 * alike,
                (s2 - apart) / (apart + floor),
                (reach - apart) / (apart + floor),
            )
            sums += [term.sum((0, 2)) for term in terms]
            held -= (Z * (E.conj() * alike)).real.sum((1, 2, 3))
        power, error, out_of_reach, in_phase, surplus, relative, cross, most = sums[1:].real
        # The filter that takes the stems nearest to the mixture is 1 + change.
        change = _ratio(sums[0], power)
        passed = np.abs(1 + change) > 0.5
        filtered = _ratio((np.abs(change) ** 2 * power)[passed].sum(), error[passed].sum())
        is_cut = 0 < passed.mean() < 1 and np.median(error[passed]) < error[~passed].mean() / 20
        return Mismatch(
            level_db,
            out_of_reach.sum() / error.sum(),
            float(_ratio(surplus[passed].sum(), relative[passed].sum())),
            in_phase.sum() / error.sum(),
            held / relative.sum(),
            float(_ratio(cross.sum(), most.sum())),
            1 if is_cut else float(filtered),
        )

    @property
    def cause(self) -> Cause:
        """The thresholds part cases like those of benchmarks/refining.py, on speech and music."""
        if self.out_of_reach > 0.25:
            return "missing source"
        is_separated = self.coherence > 0.1
        if not is_separated and self.filtered > 0.75:
            return "mastering"
        if self.in_phase < 0.7:
            if self.side > 0.2:
                return "missing source"  # a faint one, hidden under the stems
            return "noise" if self.side < -0.5 else "unknown"
        if not is_separated:
            return "unknown"
        if self.side < -5.5:
            return "leakage"
        is_large = self.level_db > (-22 if self.side > 0 else -30)
        return "masks" if is_large and self.coherence > 0.5 else "unknown"


def _pieces(error: Array, size: int) -> list[slice]:
    """The piece that has the most error in each of some equal parts of the signal."""
    spans = [slice(start, start + size) for start in range(0, error.shape[-1], size)]
    energies = np.array([energy(error[:, span]) for span in spans])
    parts = np.array_split(np.arange(len(spans)), min(_PIECES, len(spans)))
    return [spans[part[energies[part].argmax()]] for part in parts]


def _ratio(a: Array, b: Array) -> Array:
    quotient: Array = a / np.where(b > 0, b, np.inf)
    return quotient
