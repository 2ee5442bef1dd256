"""Why stems do not sum to their mixture, which decides what can safely be done about it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

import phasefast as pf
from phasefast._cli.encoding import BLOCK
from phasefast._cli.terminal import progress
from phasefast._cli.units import decibels
from phasefast._runtime.arrays import Array

type Cause = Literal["none", "missing source", "noise", "leakage", "masks", "unknown"]

#: An error this far under the mixture is rounding or dither.
_NEGLIGIBLE_DB = -60.0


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

    @staticmethod
    def of(mixture: Array, stems: Array, n_fft: int) -> Mismatch | None:
        """None if there is no error to speak of."""
        if not _NEGLIGIBLE_DB < (level_db := error_db(mixture, stems)) < np.inf:
            return None
        level = np.sqrt(np.mean(np.square(mixture, dtype=np.float64)))
        floor = n_fft * 10 ** (_NEGLIGIBLE_DB / 10)
        totals, held = np.zeros(5), np.zeros(len(stems))
        for start in progress(range(0, mixture.shape[-1], 4 * BLOCK), "Comparing"):
            X, Z = (
                pf.stft(y[..., start : start + 4 * BLOCK], n_fft=n_fft, hop_length=n_fft // 2)
                / float(level)
                for y in (mixture, stems)
            )
            S = Z.sum(0)
            x2, s2, e2 = (np.abs(spectrum) ** 2 for spectrum in (X, S, X - S))
            totals += [
                e2.sum(),
                e2[x2 > 4 * np.abs(Z).sum(0) ** 2].sum(),
                (((X - S) * X.conj()).real ** 2 / (x2 + floor)).sum(),
                ((x2 - s2) / (x2 + s2 + floor)).sum(),
                (e2 / (x2 + s2 + floor)).sum(),
            ]
            held += (Z * ((S - X).conj() / (x2 + s2 + floor))).real.sum((1, 2, 3))
        error, out_of_reach, in_phase, surplus, relative_error = map(float, totals)
        return Mismatch(
            level_db,
            out_of_reach / error,
            surplus / relative_error,
            in_phase / error,
            held / relative_error,
        )

    @property
    def cause(self) -> Cause:
        """The thresholds part cases like those of benchmarks/refining.py, on speech and music."""
        if self.out_of_reach > 0.25:
            return "missing source"
        if self.in_phase < 0.7:
            if self.side > 0.2:
                return "missing source"  # a faint one, hidden under the stems
            return "noise" if self.side < -0.5 else "unknown"
        if self.side < -5.5:
            return "leakage"
        return "masks" if self.level_db > (-22 if self.side > 0 else -30) else "unknown"


def error_db(mixture: Array, stems: Array) -> float:
    """The level of `mixture - sum(stems)`, relative to the mixture's."""
    error, whole = _energy(mixture - stems.sum(0)), _energy(mixture)
    if whole == 0:
        return np.inf if error else -np.inf
    return decibels((error / whole) ** 0.5)


def matching_gains(mixture: Array, stems: Array) -> Array:
    """A gain for each stem, if wrong levels are most of the error; otherwise ones.

    Separators that normalise their output leave such an error, and so does leakage.
    """
    ones = np.ones(len(stems), stems.dtype)
    if not _NEGLIGIBLE_DB < (before := error_db(mixture, stems)) < np.inf:
        return ones
    gram = np.einsum("ics,jcs->ij", stems, stems, dtype=np.float64)
    gains = np.linalg.lstsq(gram, np.einsum("ics,cs->i", stems, mixture, dtype=np.float64), 1e-9)[0]
    # A stem that holds only a trace of some missing source must not be raised to stand in for it.
    loudest = gains[gram.diagonal().argmax()]
    if loudest <= 0:
        return ones
    gains = gains.clip(loudest / 2, loudest * 2).astype(stems.dtype)
    after = error_db(mixture, np.tensordot(gains, stems, 1)[None])
    return gains if after < before - 10 else ones


def _energy(signal: Array) -> float:
    return float(np.einsum("cs,cs->", signal, signal, dtype=np.float64))
