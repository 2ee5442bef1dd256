"""Phase rotation, block by block."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from phasefast._core import kernels
from phasefast._runtime.arrays import Array, DType
from phasefast._runtime.scalars import as_number
from phasefast.stream._filter import Filter

if TYPE_CHECKING:
    from phasefast._core._baseline import RotatorEngine

#: How long a change of angle takes.
GLIDE_SECONDS = 0.02

#: The least `low_hz`, as a share of the sample rate. It takes about 1.6 million taps.
_LOWEST = 1e-6

#: Kaiser's stop-band attenuation. The filter steps from -1 to 1, so its ripple is twice that, and
#: where two such steps are near each other their ripples add.
_ATTENUATION_DB = 52


class Rotator(Filter["RotatorEngine"]):
    """`phasefast.rotate` for a signal that arrives in blocks, by a linear-phase Hilbert filter.

    From `low_hz` to `low_hz` below Nyquist, it is within 0.1 dB and 1 degree of `rotate`. Outside
    that band the gain tends to `cos(theta)`.

    Parameters
    ----------
    theta : radians; it can be set while the stream runs
    sample_rate : Hz
    low_hz : the lower it is, the longer the latency: about `0.85 / low_hz` seconds
    channels : None for blocks of shape `(samples,)`, or the size of `(channels, samples)`
    dtype : float32 or float64; by default that of each signal's first block

    Examples
    --------
    >>> stream = pf.stream.Rotator(np.pi / 2, 16000, low_hz=100)
    >>> t = 2 * np.pi * 440 * np.arange(4000) / 16000
    >>> rotated = stream.process(np.sin(t))[stream.latency :]
    >>> np.allclose(rotated[1000:2000], np.cos(t[1000:2000]), atol=0.01)
    True
    """

    def __init__(
        self,
        theta: float,
        sample_rate: float,
        *,
        low_hz: float = 20.0,
        channels: int | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self._theta = as_number("theta", theta)
        rate = as_number("sample_rate", sample_rate, 1, 1e9)
        taps = hilbert_taps(as_number("low_hz", low_hz, _LOWEST * rate, rate / 4) / rate)
        glide = math.ceil(GLIDE_SECONDS * rate)

        def make_engine(dtype: DType, channels: int, limit: float) -> RotatorEngine:
            return kernels[dtype].RotatorStream(taps, channels, limit, glide)

        super().__init__(channels, dtype, 2**16, 4 * len(taps), make_engine)

    @property
    def theta(self) -> float:
        """The angle. Any thread may set it; the output glides there in 20 ms, the short way."""
        return self._theta

    @theta.setter
    def theta(self, radians: float) -> None:
        self._theta = as_number("theta", radians)
        self._engine.set_angle(self._theta)

    def _use(self, dtype: DType) -> None:
        super()._use(dtype)
        self._engine.set_angle(self._theta)


def hilbert_taps(low: float) -> Array:
    """The ideal taps under a Kaiser window, for a band from `low` cycles per sample."""
    half = math.ceil((_ATTENUATION_DB - 7.95) / (2.285 * 2 * np.pi * 2 * low) / 2) + 1
    lag = np.arange(-half, half + 1)
    ideal = np.divide(2 / np.pi, lag, out=np.zeros(len(lag)), where=lag % 2 == 1)
    taps: Array = ideal * np.kaiser(len(lag), 0.1102 * (_ATTENUATION_DB - 8.7))
    return taps
