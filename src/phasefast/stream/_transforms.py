"""The STFT and its inverse, block by block."""

from typing import TYPE_CHECKING, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from phasefast._core import kernels
from phasefast._runtime.arrays import Array, DType
from phasefast._transform.framing import FramingOptions
from phasefast.stream._base import Stream, accepted, end_signal, stream_framing, values_in_output

if TYPE_CHECKING:
    from phasefast._core._baseline import StftEngine, SynthesisEngine


class STFT(Stream["StftEngine"]):
    """`phasefast.stft` for a signal that arrives in blocks.

    Parameters
    ----------
    channels : None for blocks of shape `(samples,)`, or the size of `(channels, samples)`
    dtype : float32 or float64; blocks of the other are converted
    **framing : as for `stft`

    Examples
    --------
    >>> stream = pf.stream.STFT(n_fft=512, hop_length=128)
    >>> [stream.process(np.ones(300)).shape for _ in range(2)], stream.flush().shape
    ([(257, 1), (257, 2)], (257, 2))
    """

    def __init__(
        self,
        *,
        channels: int | None = None,
        dtype: DTypeLike | None = np.float32,
        **framing: Unpack[FramingOptions],
    ) -> None:
        frames = stream_framing(framing, invertible=False)

        def make_engine(dtype: DType, channels: int, limit: float) -> StftEngine:
            return kernels[dtype].StftStream(frames.plan(dtype), channels, limit)

        super().__init__(channels, dtype, frames.growth, 2 * frames.n_fft, make_engine)

    def process(self, block: ArrayLike) -> Array:
        """The frames that a block of any length completes: `(..., bins, frames)`, perhaps none."""
        frames = self._engine.process(block)
        if frames is None:
            block = self._as_block(block)
            return accepted(self._engine.process(block))
        return frames

    def flush(self) -> Array:
        """End the signal: return the frames that reach past its end, and reset."""
        return self._engine.flush()


class ISTFT(Stream["SynthesisEngine"]):
    """`phasefast.istft` for frames that arrive a few at a time.

    Parameters
    ----------
    channels : None for frames of shape `(bins, frames)`, or the size of `(channels, bins, frames)`
    dtype : float32 or float64; frames of the other precision are converted
    **framing : as for `stft`; `n_fft` is 2048 unless given

    Examples
    --------
    >>> y = np.sin(np.arange(1000))
    >>> stream = pf.stream.ISTFT(n_fft=64, dtype="float64")
    >>> np.allclose(np.r_[stream.process(pf.stft(y, n_fft=64)), stream.flush(1000)], y)
    True
    """

    def __init__(
        self,
        *,
        channels: int | None = None,
        dtype: DTypeLike | None = np.float32,
        **framing: Unpack[FramingOptions],
    ) -> None:
        frames = stream_framing(framing, invertible=True)
        self._framing = frames

        def make_engine(dtype: DType, channels: int, limit: float) -> SynthesisEngine:
            return kernels[dtype].SynthesisStream(
                frames.plan(dtype), channels, limit, 0, False, None
            )

        super().__init__(channels, dtype, 2 * frames.growth, values_in_output(frames), make_engine)

    def process(self, frames: ArrayLike) -> Array:
        """The samples that any number of frames complete: `(..., samples)`, perhaps none."""
        samples = self._engine.process(frames, None)
        if samples is None:
            frames = self._as_frames("frames", frames, (*self._leading, self._framing.bins))
            return accepted(self._engine.process(frames, None))
        return samples

    def flush(self, length: int | None = None) -> Array:
        """End the signal, whose whole `length` is as for `istft`: return the rest, and reset."""
        return end_signal(self._engine, self._framing, length)
