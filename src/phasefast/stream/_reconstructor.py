"""Audio from magnitudes that arrive a few frames at a time."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from phasefast._phase.bands import check_bands
from phasefast._phase.live_inversion import LOOKAHEAD, N_ITER, LiveInversion
from phasefast._runtime.arrays import Array, DType, as_real
from phasefast._runtime.layout import empty_spectrogram
from phasefast._transform.framing import FramingOptions
from phasefast.stream._base import Synthesis, method_engine
from phasefast.stream._ports import Frames, Port, Ports, channel_axes


class Reconstructor(Synthesis):
    """Finds a phase for linear or mel magnitudes as they arrive, and gives the samples.

    It is the live kin of `reconstruct` and `mel_to_audio`. A frame is final once `lookahead` more
    have followed it, so samples come that many hops later than from `ISTFT`.

    Parameters
    ----------
    lookahead : the frames that may follow a frame while it still changes
    n_iter : iterations on the frames that wait, for each new one; 0 leaves real-time PGHI alone
    filterbank : (bands, bins), such as a `mel_filterbank`, if the frames are of bands
    power : the exponent of the magnitudes that `filterbank` summed, from 1 to 4
    channels : None for frames of shape `(bins, frames)`, or the size of `(channels, bins, frames)`
    dtype : float32 or float64; frames of the other are converted
    **framing : as for `stft`; `n_fft` is 2048 unless it or `filterbank` is given

    Examples
    --------
    >>> V = abs(pf.stft(np.sin(1e-4 * np.arange(8000) ** 2), n_fft=512))
    >>> stream = pf.stream.Reconstructor(n_fft=512)
    >>> y = np.r_[stream.process(V[:, :10]), stream.process(V[:, 10:]), stream.flush(8000)]
    >>> bool(pf.metrics.spectral_convergence(V, y) < -25)
    True
    """

    def __init__(
        self,
        *,
        lookahead: int = LOOKAHEAD,
        n_iter: int = N_ITER,
        filterbank: ArrayLike | None = None,
        power: float = 1.0,
        channels: int | None = None,
        dtype: DTypeLike | None = np.float32,
        **framing: Unpack[FramingOptions],
    ) -> None:
        task = LiveInversion.of(lookahead, n_iter, filterbank, power, framing)
        self._framing, axes = task.framing, channel_axes(channels)
        taken = _Magnitudes("magnitudes", axes, task.growth, bins=task.size)
        engine = method_engine("reconstructor", task.framing, task.settings)
        super().__init__(Ports(taken, Port("out", axes)), dtype, engine)

    def process(self, magnitudes: ArrayLike) -> Array:
        """The samples that any number of frames make final, perhaps none."""
        if self._follows_input:
            self._follow(magnitudes)
        return self._engine.process(magnitudes, None, None)


@dataclass(frozen=True, kw_only=True)
class _Magnitudes(Frames):
    """`(*axes, bins or bands, frames)`, not negative."""

    def convert(self, value: Any, dtype: DType, count: int | None, *_: object) -> Array:
        frames = as_real(self.name, value, f"; take np.abs({self.name})")
        try:
            self._check_shape(frames, count)
        except ValueError as error:
            if frames.ndim < 2 or frames.shape[-2] >= self.bins or frames.shape[-1] == self.bins:
                raise
            raise ValueError(f"{error}; a mel spectrogram needs its own filterbank=") from None
        check_bands(self.name, frames)
        return self._copied(frames, empty_spectrogram(frames.shape, dtype))
