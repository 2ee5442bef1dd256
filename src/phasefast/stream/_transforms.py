"""The STFT and its inverse, block by block."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from phasefast._core import kernels
from phasefast._runtime.arrays import Array
from phasefast._transform.framing import FramingOptions
from phasefast.stream._base import Analysis, Synthesis, method_engine, stream_framing
from phasefast.stream._ports import Frames, Port, Ports, Samples, channel_axes


class STFT(Analysis):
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
        frames, axes = stream_framing(framing, invertible=False), channel_axes(channels)
        ports = Ports(Samples("block", axes, frames.growth), Port("frames", axes))
        super().__init__(
            ports, dtype, lambda dtype, *rest: kernels[dtype].stft_stream(frames.plan(dtype), *rest)
        )


class ISTFT(Synthesis):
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
        self._framing = frames = stream_framing(framing, invertible=True)
        axes = channel_axes(channels)
        taken = Frames("frames", axes, 2 * frames.growth, bins=frames.bins)
        super().__init__(Ports(taken, Port("out", axes)), dtype, method_engine("pass_on", frames))

    def process(self, frames: ArrayLike) -> Array:
        """The samples that any number of frames complete: `(..., samples)`, perhaps none."""
        if self._follows_input:
            self._follow(frames)
        return self._engine.process(frames, None, None)
