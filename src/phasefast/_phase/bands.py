"""The filterbank and the power that made a mel spectrogram, checked for going back from it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phasefast._runtime.arrays import Array, as_array, check_values
from phasefast._runtime.scalars import as_number
from phasefast._transform.filterbank import Filterbank
from phasefast._transform.framing import Framing, FramingOptions

#: A band with under this share of the heaviest one's weight is empty but for rounding.
LEAST_BAND_WEIGHT = 1e-6

#: The longest step at which any momentum is stable, and the momentum that did best with it.
STEP, MOMENTUM = 1.3, 0.93

#: Bands blur a spectrum's peaks, so PGHI does best if it takes their slopes as steeper: by this
#: share for each squared bin between the bands, up to a limit. Fitted on speech and instruments.
_BLUR, _MOST_SHARPNESS = 0.05, 1.2

#: The heaviest band weighs between one over this and this, and the power lies between these. The
#: kernel's powers and reciprocals then stay within float32.
_MOST_WEIGHT, _POWERS = 1e9, (1, 4)

#: Negative values that stay within this share of the peak are a fault, and not a logarithm.
_SLIGHT = 0.1


class Bands(NamedTuple):
    """`filterbank @ abs(stft) ** power`"""

    filterbank: Filterbank
    power: float
    least_weight: float  #: of a band that is not empty

    @staticmethod
    def of(filterbank: Filterbank, power: float) -> Bands:
        power, weights = as_number("power", power, *_POWERS), filterbank.weights
        if weights.min() < 0:
            raise ValueError(
                f"filterbank must have no negative weights here, but has {weights.min():g}"
            )
        with np.errstate(over="ignore"):
            sums = weights.sum(axis=1)
        if not 1 / _MOST_WEIGHT <= (most := float(sums.max())) <= _MOST_WEIGHT:
            raise ValueError(
                f"the filterbank's heaviest band must weigh from {1 / _MOST_WEIGHT:g} to "
                f"{_MOST_WEIGHT:g} in all, but weighs {most:g}; "
                + ("scale it" if most else "none of its bands holds a bin")
            )
        return Bands(filterbank, power, float(sums[sums > LEAST_BAND_WEIGHT * most].min()))

    def sharpness(self, framing: Framing) -> float:
        """For PGHI. The narrow bands decide it, because they are the ones that show partials."""
        weights = self.filterbank.weights
        sums = weights.sum(axis=1)
        heard = sums >= self.least_weight
        # Triangles that are this many bins apart have these sums and sums of squares.
        spacings = np.sort(sums[heard] ** 2 / np.vecdot(weights, weights)[heard] / 1.5)
        narrow = float(spacings[len(spacings) // 8]) * framing.win_length / framing.n_fft
        return min(1 + _BLUR * narrow**2, _MOST_SHARPNESS)

    @property
    def growth(self) -> float:
        """About the most by which a magnitude exceeds its band, with room for the iterations."""
        return 64 * len(self.filterbank.weights.T) / min(self.least_weight, 1)


def given_filters(filterbank: ArrayLike, options: FramingOptions) -> tuple[Filterbank, Framing]:
    """The caller's matrix, and its framing: `n_fft` defaults to `2 * (bins - 1)`."""
    weights = as_array("filterbank", filterbank)
    if options.get("n_fft") is None and weights.ndim == 2 and weights.shape[1] > 1:
        if len(weights) > weights.shape[1]:
            raise ValueError(
                f"filterbank has shape {weights.shape}, but must be (bands, bins); transpose it, "
                "or pass n_fft if it does have more bands than bins"
            )
        options = {**options, "n_fft": 2 * (weights.shape[1] - 1)}
    framing = Framing.of(**options)
    return Filterbank.of(weights, framing.n_fft), framing


def check_bands(name: str, values: Array, growth: float = 1) -> None:
    """As `check_values`. A logarithm's error says how to undo it."""
    try:
        check_values(name, values, growth=growth, magnitude=True)
    except ValueError:
        if values.min() < 0:
            raise _negative(name, values) from None
        raise


def _negative(name: str, values: Array) -> ValueError:
    low, high = values.min(), values.max()
    clip = f"clip it with np.maximum({name}, 0)"
    undo = (
        f"undo the logarithm with np.exp({name}) for a natural one, 10 ** {name} for log10, "
        "10 ** (dB / 10) for the decibels of a power, or 10 ** (dB / 20) for those of a magnitude"
    )
    advice = f"it looks logarithmic, so {undo}"
    if -low < _SLIGHT * high:
        advice = f"if that is a model's or a filter's error, {clip}; otherwise {undo}"
    return ValueError(f"{name} must not be negative, but runs from {low:g} to {high:g}; {advice}")
