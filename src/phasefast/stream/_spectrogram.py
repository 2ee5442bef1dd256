"""Magnitude, power and mel spectrograms, block by block."""

from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from phasefast._core import kernels
from phasefast._runtime.arrays import DType
from phasefast._transform.filterbank import Filterbank
from phasefast._transform.framing import Framing, FramingOptions
from phasefast._transform.spectrogram import Features
from phasefast.stream._base import Analysis, stream_framing
from phasefast.stream._ports import Port, Ports, Samples, channel_axes

if TYPE_CHECKING:
    from phasefast._core._baseline import Engine


class Spectrogram(Analysis):
    """`phasefast.spectrogram` for a signal that arrives in blocks.

    For mel spectrograms, pass `filterbank=pf.mel_filterbank(...)`.

    Parameters
    ----------
    power, filterbank, log_floor : as for `spectrogram`
    channels : None for blocks of shape `(samples,)`, or the size of `(channels, samples)`
    dtype : float32 or float64; blocks of the other are converted
    **framing : as for `stft`

    Examples
    --------
    >>> mel = pf.mel_filterbank(sr=16000, n_fft=400, n_mels=80)
    >>> stream = pf.stream.Spectrogram(filterbank=mel, log_floor=1e-10, n_fft=400, hop_length=160)
    >>> [stream.process(np.ones(480)).shape for _ in range(2)], stream.flush().shape
    ([(80, 2), (80, 3)], (80, 2))
    """

    def __init__(
        self,
        *,
        power: float = 2.0,
        filterbank: ArrayLike | None = None,
        log_floor: float | None = None,
        channels: int | None = None,
        dtype: DTypeLike | None = np.float32,
        **framing: Unpack[FramingOptions],
    ) -> None:
        frames, axes = stream_framing(framing, invertible=False), channel_axes(channels)
        bank = None if filterbank is None else Filterbank.of(filterbank, frames.n_fft)
        features = Features.of(power, bank, log_floor)

        def make(dtype: DType, channels: int, ports: Ports) -> Engine:
            plans = frames.plan(dtype), features.plan(dtype)
            block = replace(ports.input, growth=_growth(frames, features, dtype))
            return kernels[dtype].spectrogram_stream(*plans, channels, ports._replace(input=block))

        super().__init__(Ports(Samples("block", axes), Port("frames", axes)), dtype, make)


def _growth(framing: Framing, features: Features, dtype: DType) -> float:
    """The largest number, over the largest sample that cannot make a feature overflow.

    A stream cannot fail once it has taken a block, so it must refuse beforehand.
    """
    largest = np.finfo(dtype).max.astype(np.float64)
    bank = features.filterbank
    with np.errstate(over="ignore", divide="ignore"):
        gain = 1 if bank is None else max(np.abs(bank.weights).sum(1, np.float64).max(), 1)
        magnitude = min((largest / (2 * gain)) ** (1 / features.power), largest / 2)
        return float(largest / magnitude * max(np.abs(framing.window).sum(), 1))
