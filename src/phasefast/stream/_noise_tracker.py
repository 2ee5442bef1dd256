"""An estimator for `Separator` that needs no model."""

import copy
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import ArrayLike

from phasefast._core import kernels
from phasefast._runtime.arrays import REAL, Array, DType, as_inexact
from phasefast._runtime.scalars import as_integer, as_number
from phasefast.stream._base import Stream, accepted

if TYPE_CHECKING:
    from phasefast._core._baseline import NoiseTrackerEngine

#: Bounds on the size of a channel's state.
_MOST_ROWS, _LEAST_COLUMNS = 150, 64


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
        if first.ndim not in (2, 3) or 0 in first.shape[:-1]:
            raise ValueError(
                f"frames must be ([channels,] bins, frames), but has shape {first.shape}"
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


class _Tracker(Stream["NoiseTrackerEngine"]):
    """For frames of one shape and precision."""

    def __init__(self, shape: tuple[int, ...], dtype: DType, timing: tuple[float, int]) -> None:
        self._shape, self._timing = shape, timing

        def make_engine(dtype: DType, channels: int, limit: float) -> NoiseTrackerEngine:
            return kernels[dtype].NoiseTracker(channels, shape[-1], limit, *timing)

        channels = shape[0] if len(shape) == 2 else None
        super().__init__(
            channels, dtype, 2, _MOST_ROWS * max(shape[-1], _LEAST_COLUMNS), make_engine
        )

    def __reduce__(self) -> tuple[Any, ...]:
        state = self._engine.state(), self._engine.taken()
        return _Tracker, (self._shape, self.dtype, self._timing), state

    def __setstate__(self, state: tuple[Array, int]) -> None:
        self._engine.restore(*state)

    def process(self, frames: ArrayLike) -> Array:
        magnitudes = self._engine.process(frames)
        if magnitudes is None:
            converted = self._as_frames("frames", as_complex(frames), self._shape)
            return accepted(self._engine.process(converted))
        return magnitudes


def as_timing(sample_rate: float, hop_length: int) -> tuple[float, int]:
    return as_number("sample_rate", sample_rate, 1, 1e9), as_integer("hop_length", hop_length, 1)


def as_complex(frames: ArrayLike) -> Array:
    array = as_inexact("frames", frames)
    if array.dtype.kind != "c":
        raise TypeError(
            f"frames must be complex, but has dtype {array.dtype}; pass the STFT itself, whose "
            "phases tell notes from noise"
        )
    return array
