"""Denoising, block by block."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from phasefast._runtime.arrays import Array, as_waveform, check_values
from phasefast._runtime.scalars import as_flag, as_number
from phasefast._transform.framing import Framing
from phasefast._transform.stft import stft
from phasefast.stream._base import method_engine
from phasefast.stream._filter import Filter
from phasefast.stream._noise_tracker import TrackerSettings
from phasefast.stream._ports import Port, Ports, Samples, channel_axes

#: A higher limit gains next to no SI-SDR, and lets more of the noise's peaks stand out as tones.
LIMIT_DB = 15.0

#: The longer window resolves a voice's partials, which keeps more of its intelligibility.
_LIVE_WINDOW_SECONDS, _WINDOW_SECONDS = 0.032, 0.064


@dataclass(frozen=True)
class Settings:
    """A denoiser's checked arguments."""

    sample_rate: float
    least_gain: float
    look_ahead: bool
    framing: Framing
    #: `(..., bins)`, if there is a sample of the noise.
    floor: Array | None

    @classmethod
    def of(
        cls, sample_rate: float, limit_db: float, noise: ArrayLike | None, look_ahead: bool
    ) -> Self:
        rate = as_number("sample_rate", sample_rate, 1, 1e7)
        least_gain = 10 ** (-as_number("limit_db", limit_db, 0) / 20)
        look_ahead = as_flag("look_ahead", look_ahead)
        seconds = _WINDOW_SECONDS if look_ahead else _LIVE_WINDOW_SECONDS
        framing = Framing.of(_quick_size(seconds * rate))
        floor = None if noise is None else _floor_of(as_waveform("noise", noise), framing)
        return cls(rate, least_gain, look_ahead, framing, floor)

    def tracker(self, leading: tuple[int, ...]) -> TrackerSettings:
        """For signals with these leading axes."""
        return TrackerSettings(
            self.sample_rate,
            self.framing.hop_length,
            denoise=True,
            least_gain=self.least_gain,
            look_ahead=self.look_ahead,
            floor=None if self.floor is None else self._floors(self.floor, leading),
        )

    def _floors(self, floor: Array, leading: tuple[int, ...]) -> Array:
        """A row for each signal."""
        try:
            rows = np.broadcast_to(floor, (*leading, self.framing.bins))
        except ValueError:
            raise ValueError(
                f"noise has the leading axes {floor.shape[:-1]}, which do not broadcast to "
                f"the signal's, {leading}; pass one sample for all channels, or one for each"
            ) from None
        return rows.reshape(-1, rows.shape[-1])


class Denoiser(Filter):
    """Lowers steady background noise in a signal that arrives in blocks.

    It starts by changing nothing, and lowers the noise as it becomes sure of it. That takes under
    a second of steady noise by itself, or 2.5 s with speech. Each channel is treated by itself.

    Parameters
    ----------
    sample_rate : Hz
    limit_db, noise : as for `denoise`. With `noise`, it works from the first sample.
    look_ahead : give the output of `denoise`, for a file. The latency is then 2.6 s instead of
        32 ms, or 64 ms with `noise`.
    channels : None for blocks of shape `(samples,)`, or the size of `(channels, samples)`
    dtype : float32 or float64; by default that of each signal's first block

    Examples
    --------
    >>> stream = pf.stream.Denoiser(16000)
    >>> hiss = np.random.default_rng(0).standard_normal((400, 160), "float32")
    >>> quieter = [stream.process(block) for block in hiss]
    >>> stream.latency, bool(np.std(quieter[300:]) < 0.3)
    (512, True)
    """

    def __init__(
        self,
        sample_rate: float,
        *,
        limit_db: float = LIMIT_DB,
        noise: ArrayLike | None = None,
        look_ahead: bool = False,
        channels: int | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        settings = Settings.of(sample_rate, limit_db, noise, look_ahead)
        framing, axes = settings.framing, channel_axes(channels)
        ports = Ports(Samples("block", axes, growth_of(framing)), Port("out", axes))
        engine = method_engine("noise_tracker", framing, settings.tracker(axes))
        super().__init__(ports, dtype, engine)


def growth_of(framing: Framing) -> float:
    """The most by which a denoiser scales a value on its way."""
    return 32 * framing.growth


def _quick_size(samples: float) -> int:
    """The nearest power of two, or three times one."""
    lower = 1 << math.floor(math.log2(max(samples, 16)))
    return min(lower, lower * 3 // 2, lower * 2, key=lambda size: abs(math.log(size / samples)))


def _floor_of(noise: Array, framing: Framing) -> Array:
    """The RMS of each bin, over the frames that are not digital silence."""
    if noise.shape[-1] < framing.n_fft:
        raise ValueError(
            f"noise has {noise.shape[-1]} samples, but needs at least {framing.n_fft} at this "
            "sample rate; pass half a second or more of the noise by itself"
        )
    check_values("noise", noise, growth=growth_of(framing))
    peak = np.abs(noise).max(-1, keepdims=True)
    scaled = np.divide(noise, peak, out=np.zeros(noise.shape, noise.dtype), where=peak > 0)
    power = np.abs(stft(scaled, n_fft=framing.n_fft, center=False)) ** 2
    heard = np.maximum(power.any(-2).sum(-1, keepdims=True), 1)
    floor: Array = peak * np.sqrt(power.sum(-1, np.float64) / heard)
    return floor
