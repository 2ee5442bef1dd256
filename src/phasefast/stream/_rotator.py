"""Phase rotation, block by block."""

from typing import NamedTuple

from numpy.typing import DTypeLike

from phasefast._core import kernels
from phasefast._runtime.arrays import Array, DType
from phasefast._runtime.scalars import as_number
from phasefast.stream._filter import Filter
from phasefast.stream._ports import Port, Ports, Samples, channel_axes

#: The least `low_hz`, as a share of the sample rate: the kernel's `lowest_band`.
_LOWEST = 1e-6

#: More than the filter's longest transform scales a value by.
GROWTH = 2**16


class RotatorSettings(NamedTuple):
    sample_rate: float = 1
    low_hz: float = 0
    taps: Array | None = None  #: instead of the Hilbert filter for that band


class Rotator(Filter):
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
        band = RotatorSettings(rate, as_number("low_hz", low_hz, _LOWEST * rate, rate / 4))
        axes = channel_axes(channels)
        ports = Ports(Samples("block", axes, GROWTH), Port("out", axes))
        super().__init__(
            ports, dtype, lambda dtype, *rest: kernels[dtype].rotator_stream(band, *rest)
        )

    @property
    def theta(self) -> float:
        """The angle. Any thread may set it; the output glides there in 20 ms, the short way."""
        return self._theta

    @theta.setter
    def theta(self, radians: float) -> None:
        self._theta = as_number("theta", radians)
        self._engine.set_control(self._theta)

    def _use(self, dtype: DType) -> None:
        super()._use(dtype)
        self._engine.set_control(self._theta)
