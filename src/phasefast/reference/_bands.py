"""Audio from a mel spectrogram. Bands are `(..., frames, bands)`."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from phasefast._phase.bands import LEAST_BAND_WEIGHT, Bands
from phasefast._phase.mel_to_audio import DESCENT, N_ITER, MelAndFramingOptions, MelTask
from phasefast._runtime.arrays import Array, DType
from phasefast._runtime.scalars import Callback
from phasefast.reference._divergence import in_units
from phasefast.reference._elementwise import phasor, ratio, spectral_convergence
from phasefast.reference._griffinlim import iterate_signal
from phasefast.reference._pghi import pghi_of_each

#: The multiplicative steps of the start, for each unit of the power.
SPREADING_STEPS = 12


def mel_to_audio(
    M: ArrayLike,
    *,
    sr: float = 22050,
    power: float = 2.0,
    filterbank: ArrayLike | None = None,
    n_iter: int = N_ITER,
    length: int | None = None,
    dtype: DTypeLike | None = None,
    callback: Callback | None = None,
    **options: Unpack[MelAndFramingOptions],
) -> Array:
    """`phasefast.mel_to_audio` in numpy."""
    task = MelTask.of(M, sr, power, filterbank, n_iter, length, dtype, callback, options)
    fit, bands = BandFit(task.bands, task.M.dtype), task.M.swapaxes(-1, -2)
    V = fit.spread(bands)
    signal = iterate_signal(
        V * phasor(pghi_of_each(V, task.framing, task.bands.sharpness(task.framing))),
        lambda Z: fit.step(bands, Z, DESCENT.step),
        lambda Z: fit.convergence(bands, Z),
        task.framing,
        task.output.shape[-1],
        task.n_iter,
        DESCENT.momentum,
        task.callback,
    )
    return task.output.deliver(signal)


class BandFit:
    """Each band is read as a mean magnitude, in units of the frame's greatest."""

    def __init__(self, bands: Bands, dtype: DType) -> None:
        self.weights, self.power = bands.filterbank.weights.astype(dtype), bands.power
        sums = self.weights.sum(axis=1)
        self.gains = ratio(1, sums) * (sums > LEAST_BAND_WEIGHT * sums.max())
        #: From bins to their means in each band, and from bands to their means at each bin.
        self.to_bands = self.weights.T * self.gains
        shares = self.to_bands.sum(axis=1)
        self.to_bins = self.to_bands.T * ratio(1, shares) * (shares > LEAST_BAND_WEIGHT**2)

    def targets(self, bands: Array) -> tuple[Array, Array]:
        means = bands ** (1 / self.power) * self.gains ** (1 / self.power)
        unit = means.max(axis=-1, keepdims=True)
        return ratio(means, unit), unit

    def spread(self, bands: Array) -> Array:
        """Smooth magnitudes that have about these bands."""
        targets, unit = self.targets(bands)
        wanted = targets**self.power
        powers = wanted @ self.to_bins
        for _ in range(int(SPREADING_STEPS * self.power)):
            powers *= (wanted / np.maximum(powers @ self.to_bands, 1e-7**self.power)) @ self.to_bins
        magnitudes: Array = powers ** (1 / self.power) * unit
        return magnitudes

    def step(self, bands: Array, Z: Array, share: float) -> Array:
        """Keeps the phases of `Z`, and moves its bands about a `share` of the way to these."""
        targets, unit = self.targets(bands)
        B = in_units(np.abs(Z), unit)
        means = (B**self.power @ self.to_bands) ** (1 / self.power)
        if self.power == 1:
            change = (targets - means) @ self.to_bins / B
        else:
            change = (targets / np.maximum(means, 1e-7) - 1) @ self.to_bins
        moved: Array = Z * np.maximum(1 + share * change, 0) * (unit > 0)
        return moved

    def convergence(self, bands: Array, Z: Array) -> float:
        found = np.abs(Z).astype(np.float64) ** self.power @ self.weights.T
        actual, wanted = (x[..., self.gains > 0] ** (1 / self.power) for x in (found, bands))
        parts = actual - wanted, wanted
        return spectral_convergence(np.array([np.square(x, dtype=np.float64).sum() for x in parts]))
