"""Filterbanks: librosa's mel filters, and any other matrix from bins to bands."""

import os
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from phasefast._core import kernels
from phasefast._runtime.arrays import (
    FLOAT32,
    REAL,
    Array,
    DType,
    as_array,
    as_real,
    check_values,
)
from phasefast._runtime.cache import PlanCache
from phasefast._runtime.limits import MAX_N_FFT, check_memory
from phasefast._runtime.output import Output
from phasefast._runtime.scalars import as_choice, as_flag, as_integer, as_number, as_positive

if TYPE_CHECKING:
    from phasefast._core._baseline import FilterbankPlan, Kernels

#: "slaney" gives each triangle an area of 1, a number p gives it a p-norm of 1, and None leaves
#: its apex at 1.
type MelNorm = Literal["slaney"] | float | None

#: Slaney's mel scale is linear up to this frequency, which is 15 mels, and logarithmic above it,
#: with a factor of 6.4 in each 27 mels (M. Slaney, Auditory Toolbox, 1998).
_KNEE_HZ, _KNEE_MELS, _LOG_STEP = 1000.0, 15.0, np.log(6.4) / 27

#: A warning points to the first caller outside this folder.
_PACKAGE = str(Path(__file__).parents[1]) + os.sep


class MelOptions(TypedDict, total=False):
    """The keywords written `**mel`. They mean what they do in `mel_filterbank`."""

    n_mels: int
    fmin: float
    fmax: float | None
    htk: bool
    norm: MelNorm


def mel_filterbank(
    *,
    sr: float,
    n_fft: int,
    n_mels: int = 128,
    fmin: float = 0.0,
    fmax: float | None = None,
    htk: bool = False,
    norm: MelNorm = "slaney",
    dtype: DTypeLike = np.float32,
) -> Array:
    """Triangular filters on the mel scale, with the keywords and values of `librosa.filters.mel`.

    It warns of a band that holds no bin, because that band's output is always zero.

    Parameters
    ----------
    sr : the sample rate, in hertz
    n_fft : the size of the FFT
    n_mels : the number of bands
    fmin, fmax : where the first triangle starts and the last ends, in hertz; `fmax` is by default
        `sr / 2`
    htk : use HTK's mel scale, as torchaudio does by default, instead of Slaney's
    norm : "slaney" gives each triangle an area of 1, a number `p` gives it a `p`-norm of 1, and
        None leaves its apex at 1
    dtype : float32 or float64

    Returns
    -------
    (n_mels, n_fft // 2 + 1)

    Examples
    --------
    >>> pf.mel_filterbank(sr=16000, n_fft=400, n_mels=80).shape
    (80, 201)
    """
    mel = Mel.of(sr, n_fft, n_mels, fmin, fmax, htk, norm)
    output = Output((mel.n_mels, mel.n_fft // 2 + 1), FLOAT32, dtype, None)
    weights = mel.weights(output.work_dtype)
    mel.warn_of_empty_bands(Filterbank(weights).empty_bands)
    return output.deliver(weights)


class Mel(NamedTuple):
    """The checked arguments of `mel_filterbank`."""

    sr: float
    n_fft: int
    n_mels: int
    fmin: float
    fmax: float
    htk: bool
    norm: MelNorm

    @staticmethod
    def of(
        sr: float,
        n_fft: int,
        n_mels: int = 128,
        fmin: float = 0.0,
        fmax: float | None = None,
        htk: bool = False,
        norm: MelNorm = "slaney",
    ) -> Mel:
        sr, fmin = as_positive("sr", sr), as_number("fmin", fmin, 0)
        fmax = sr / 2 if fmax is None else as_number("fmax", fmax)
        if fmin >= fmax:
            raise ValueError(f"fmin={fmin:g} must be under fmax={fmax:g}; both are in hertz")
        if norm is None or isinstance(norm, str):
            as_choice("norm", norm, ("slaney", None))
        elif not (isinstance(norm, float) and norm == np.inf):
            norm = as_positive("norm", norm)
        n_fft, n_mels = as_integer("n_fft", n_fft, 2, MAX_N_FFT), as_integer("n_mels", n_mels, 1)
        return Mel(sr, n_fft, n_mels, fmin, fmax, as_flag("htk", htk), norm)

    def corners(self) -> Array:
        """In hertz. Band `i` rises from corner `i` to corner `i + 1`, and falls to the next."""
        ends, count = np.array([self.fmin, self.fmax]), self.n_mels + 2
        corners: Array
        if self.htk:
            low, high = np.log1p(ends / 700)
            corners = 700 * np.expm1(np.linspace(low, high, count))
        else:
            linear = np.minimum(ends, _KNEE_HZ) * (_KNEE_MELS / _KNEE_HZ)
            low, high = linear + np.log(np.maximum(ends / _KNEE_HZ, 1)) / _LOG_STEP
            mels = np.linspace(low, high, count)
            corners = np.minimum(mels, _KNEE_MELS) * (_KNEE_HZ / _KNEE_MELS)
            corners *= np.exp(_LOG_STEP * np.maximum(mels - _KNEE_MELS, 0))
        corners[[0, -1]] = ends
        if not (np.diff(corners) > 0).all():
            raise ValueError(f"fmin={self.fmin} and fmax={self.fmax} are too close for any band")
        return corners

    def weights(self, dtype: DType = FLOAT32) -> Array:
        """`(n_mels, bins)`"""
        bins = self.n_fft // 2 + 1
        check_memory(f"a filterbank of n_mels={self.n_mels}", 32 * self.n_mels * bins)
        try:
            with np.errstate(over="raise", invalid="raise"):
                return self._triangles(bins, dtype)
        except FloatingPointError:
            raise ValueError(
                f"the filters for sr={self.sr:g}, fmin={self.fmin:g} and fmax={self.fmax:g} would "
                f"overflow {dtype}; all three are in hertz"
            ) from None

    def _triangles(self, bins: int, dtype: DType) -> Array:
        corners, hertz = self.corners()[:, None], np.arange(bins) * (self.sr / self.n_fft)
        start, apex, end = corners[:-2], corners[1:-1], corners[2:]
        slopes = np.minimum((hertz - start) / (apex - start), (end - hertz) / (end - apex))
        weights: Array = np.maximum(slopes, 0).astype(dtype)
        if self.norm == "slaney":
            weights *= 2 / (end - start)
        elif self.norm is not None:
            heard = weights.any(axis=1)
            weights[heard] /= weights[heard].max(axis=1, keepdims=True)  # no power of 1 underflows
            weights[heard] /= np.linalg.norm(weights[heard], self.norm, axis=1, keepdims=True)
        return weights

    def warn_of_empty_bands(self, count: int) -> None:
        if count:
            remedy = "use fewer n_mels or a larger n_fft"
            if self.fmax > self.sr / 2:
                remedy = f"fmax={self.fmax:g} is over half of sr={self.sr:g}"
            warnings.warn(
                f"{count} of the {self.n_mels} mel bands hold no bin, and will always be zero; "
                f"{remedy}",
                skip_file_prefixes=(_PACKAGE,),
            )


@dataclass(frozen=True, eq=False)
class Filterbank:
    """Finite weights, `(bands, bins)`, and their plans. Made by `of` or `of_mel`, which cache."""

    weights: Array
    _plans: dict[Kernels, FilterbankPlan] = field(default_factory=dict, init=False, repr=False)

    @staticmethod
    def of(filterbank: ArrayLike, n_fft: int) -> Filterbank:
        """From the caller's matrix, which it copies."""
        weights, bins = as_array("filterbank", filterbank), n_fft // 2 + 1
        if weights.dtype.kind in "biu":  # which bins to add up
            weights = weights.astype(np.float64)
        weights = as_real("filterbank", weights)
        if weights.ndim != 2 or weights.shape[1] != bins or not weights.size:
            advice = "transpose it" if weights.shape[:1] == (bins,) else "pass the n_fft it is for"
            raise ValueError(
                f"filterbank has shape {weights.shape}, but must be (bands, {bins}) for "
                f"n_fft={n_fft}{f'; {advice}' if weights.ndim == 2 and weights.size else ''}"
            )
        # Comparing all the weights is far quicker than hashing them, so one band finds the match.
        key = weights.shape, weights.dtype, weights[len(weights) // 2].tobytes()
        known = _filterbanks.get(key)
        if known is not None and np.array_equal(known.weights, weights):
            return known
        check_values("filterbank", weights)
        return _filterbanks.add(key, Filterbank(weights.copy("K")))

    @staticmethod
    def of_mel(mel: Mel, *, warn: bool = True) -> Filterbank:
        bank = _filterbanks.get(mel) or _filterbanks.add(mel, Filterbank(mel.weights()))
        if warn:
            mel.warn_of_empty_bands(bank.empty_bands)
        return bank

    @property
    def bands(self) -> int:
        return len(self.weights)

    @cached_property
    def empty_bands(self) -> int:
        return int(np.count_nonzero(~self.weights.any(axis=1)))

    @property
    def nbytes(self) -> int:
        """About the most memory that the weights and their plans take."""
        return 32 * self.weights.size

    def plan(self, dtype: DType) -> FilterbankPlan:
        module = kernels[dtype]
        plan = self._plans.get(module)
        if plan is None:
            with np.errstate(over="ignore"):
                weights = np.ascontiguousarray(self.weights, REAL[dtype])
            if not np.isfinite(weights).all():
                raise ValueError(f"filterbank would overflow {weights.dtype}; scale it down")
            plan = self._plans[module] = module.Filterbank(weights)
        return plan


_filterbanks: PlanCache[Filterbank] = PlanCache(max_bytes=96 << 20, max_count=64)


def take_mel_options(options: Any) -> MelOptions:
    """Removes the mel keywords from a call's `**options`, and returns them."""
    mel: Any = {name: options.pop(name) for name in MelOptions.__annotations__ if name in options}
    taken: MelOptions = mel
    return taken
