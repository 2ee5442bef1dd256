"""An estimator for `Separator` that needs no model."""

import copy
from typing import Any, NamedTuple, Self

from numpy.typing import ArrayLike

from phasefast._runtime.arrays import REAL, Array, DType, as_inexact
from phasefast._runtime.scalars import as_integer, as_number
from phasefast._transform.framing import Framing
from phasefast.stream._base import Stream, method_engine
from phasefast.stream._ports import Frames, Port, Ports, channel_axes

_ADVICE = "pass the STFT itself, whose phases tell notes from noise"


class TrackerSettings(NamedTuple):
    """What src/cpp/methods/noise_tracker.cpp reads."""

    sample_rate: float
    hop_length: int
    denoise: bool = False
    least_gain: float = 0
    look_ahead: bool = False
    floor: Array | None = None


class NoiseTracker:
    """Estimates the magnitudes of speech and of a background noise that changes slowly.

    It follows the noise level of each bin where speech is unlikely (Gerkmann and Hendriks, 2012),
    and splits the mixture by a decision-directed Wiener gain (Ephraim and Malah, 1984). It starts
    by taking everything for speech, and knows the noise within three seconds. Give it to a
    `Separator` of two sources, or use `Denoiser`, which is built on it. A copy or a pickle keeps
    what it has heard.

    Parameters
    ----------
    sample_rate, hop_length : those of the frames

    Examples
    --------
    >>> noise = np.random.default_rng(0).standard_normal(64000)
    >>> speech, rest = pf.stream.NoiseTracker(16000, 128)(pf.stft(noise, n_fft=512))
    >>> bool(speech[:, -100:].sum() < 0.2 * rest[:, -100:].sum())
    True
    """

    def __init__(self, sample_rate: float = 16000, hop_length: int = 128) -> None:
        self._timing = as_timing(sample_rate, hop_length)
        self._tracker: _Tracker | None = None

    def __call__(self, frames: ArrayLike) -> Array:
        """From complex frames, `([channels,] bins, frames)`, to `(2, ..., bins, frames)`."""
        if self._tracker is not None:
            return self._tracker.process(frames)
        first = as_complex(frames)
        if first.ndim not in (2, 3) or 0 in first.shape[:-1] or first.shape[-2] < 2:
            raise ValueError(
                f"frames must be ([channels,] bins, frames) with at least 2 bins, "
                f"but has shape {first.shape}"
            )
        tracker = _Tracker(first.shape[:-1], REAL[first.dtype], self._timing)
        magnitudes = tracker.process(frames)
        self._tracker = tracker
        return magnitudes

    def reset(self) -> None:
        """Forget the noise, and the shape of the frames."""
        self._tracker = None

    def __copy__(self) -> Self:
        return copy.deepcopy(self)  # a shallow copy would share the state


class _Tracker(Stream):
    """For frames of one shape and precision."""

    def __init__(self, shape: tuple[int, ...], dtype: DType, timing: tuple[float, int]) -> None:
        self._shape, self._timing = shape, timing
        axes, bins = channel_axes(shape[0] if len(shape) == 2 else None), shape[-1]
        frames = Frames("frames", axes, 2, bins=bins, advice_if_real=_ADVICE)
        # It makes no waveform, so any framing of these bins serves.
        engine = method_engine(
            "noise_tracker", Framing.of(2 * (bins - 1)), TrackerSettings(*timing)
        )
        super().__init__(Ports(frames, Port("magnitudes", (2, *axes))), dtype, engine)

    def __reduce__(self) -> tuple[Any, ...]:
        state = self._engine.state(), self._engine.taken()
        return _Tracker, (self._shape, self.dtype, self._timing), state

    def __setstate__(self, state: tuple[Array, int]) -> None:
        self._engine.restore(*state)

    def process(self, frames: ArrayLike) -> Array:
        return self._engine.process(frames, None, None)


def as_timing(sample_rate: float, hop_length: int) -> tuple[float, int]:
    return as_number("sample_rate", sample_rate, 1, 1e9), as_integer("hop_length", hop_length, 1)


def as_complex(frames: ArrayLike) -> Array:
    array = as_inexact("frames", frames)
    if array.dtype.kind != "c":
        raise TypeError(f"frames must be complex, but has dtype {array.dtype}; {_ADVICE}")
    return array
