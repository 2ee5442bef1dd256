"""Magnitude, power and mel spectrograms, from one kernel that makes no complex array."""

from typing import TYPE_CHECKING, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from phasefast._core import kernels
from phasefast._runtime.arrays import FLOAT32, FLOAT64, Array, DType, bad_values
from phasefast._runtime.cache import PlanCache
from phasefast._runtime.layout import signal_rows, spectrogram_rows
from phasefast._runtime.output import Output
from phasefast._runtime.scalars import as_positive
from phasefast._runtime.threads import get_num_threads
from phasefast._transform.filterbank import Filterbank, Mel, MelNorm
from phasefast._transform.framing import Framing, FramingOptions
from phasefast._transform.stft import framed_waveform

if TYPE_CHECKING:
    from phasefast._core._baseline import FeaturesPlan

_NORMAL_RANGE = {t: (float(np.finfo(t).tiny), float(np.finfo(t).max)) for t in (FLOAT32, FLOAT64)}


def spectrogram(
    y: ArrayLike,
    *,
    power: float = 2.0,
    filterbank: ArrayLike | None = None,
    log_floor: float | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """`filterbank @ abs(stft(y)) ** power`, or its logarithm, with no complex array made.

    Parameters
    ----------
    y : (..., samples), float32 or float64
    power : 2 gives powers and 1 gives magnitudes; any positive number will do
    filterbank : (bands, n_fft // 2 + 1), any real matrix. By default every bin is kept. It is used
        in the precision of the computation, as the window is.
    log_floor : if given, the result is `log(maximum(values, log_floor))`, the natural logarithm
    dtype : the type of the result; by default that of `y`
    out : an array for the result
    **framing : as for `stft`

    Returns
    -------
    (..., bands, frames), or (..., bins, frames), with each frame contiguous in memory

    Examples
    --------
    >>> y = np.random.default_rng(0).standard_normal(16000)
    >>> np.allclose(pf.spectrogram(y, power=1, n_fft=512), abs(pf.stft(y, n_fft=512)))
    True
    """
    frames = Framing.of(**framing)
    bank = None if filterbank is None else Filterbank.of(filterbank, frames.n_fft)
    return features_of(y, frames, Features.of(power, bank, log_floor), dtype, out)


def melspectrogram(
    y: ArrayLike,
    *,
    sr: float = 22050,
    power: float = 2.0,
    log_floor: float | None = None,
    n_mels: int = 128,
    fmin: float = 0.0,
    fmax: float | None = None,
    htk: bool = False,
    norm: MelNorm = "slaney",
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """A mel spectrogram, with the values of `librosa.feature.melspectrogram`.

    It is `spectrogram` with the float32 weights of `mel_filterbank`, which are made once and kept.

    Parameters
    ----------
    y : (..., samples), float32 or float64
    sr : the sample rate of `y`, in hertz
    power, log_floor, dtype, out : as for `spectrogram`
    n_mels, fmin, fmax, htk, norm : as for `mel_filterbank`
    **framing : as for `stft`. The default hop is a quarter of the window, where librosa's function
        has 512 whatever the window.

    Returns
    -------
    (..., n_mels, frames), with each frame contiguous in memory

    Examples
    --------
    >>> y = np.zeros(16000, "float32")
    >>> pf.melspectrogram(y, sr=16000, n_fft=400, hop_length=160, n_mels=80).shape
    (80, 101)
    """
    frames = Framing.of(**framing)
    bank = Filterbank.of_mel(Mel.of(sr, frames.n_fft, n_mels, fmin, fmax, htk, norm))
    return features_of(y, frames, Features.of(power, bank, log_floor), dtype, out)


class Features(NamedTuple):
    """What is kept of a spectrum X: `log(max(filterbank @ abs(X) ** power, log_floor))`."""

    power: float
    filterbank: Filterbank | None
    log_floor: float | None

    @staticmethod
    def of(power: float, filterbank: Filterbank | None, log_floor: float | None) -> Features:
        floor = None if log_floor is None else as_positive("log_floor", log_floor)
        return Features(as_positive("power", power), filterbank, floor)

    def size(self, framing: Framing) -> int:
        """The values in each frame."""
        return framing.bins if self.filterbank is None else self.filterbank.bands

    def check_range(self, dtype: DType) -> None:
        """Refuse settings that would be zero or infinite in the precision of the computation."""
        least, most = _NORMAL_RANGE[dtype]
        for name, value in ("power", self.power), ("log_floor", self.log_floor):
            if value is not None and not least <= value <= most:
                raise ValueError(
                    f"{name} must be from {least:.3g} to {most:.3g} in {dtype}, but is {value:g}"
                )

    def plan(self, dtype: DType) -> FeaturesPlan:
        key = self, kernels[dtype]
        return (_plans.get(key) or _plans.add(key, self._planned(dtype))).plan

    def _planned(self, dtype: DType) -> _Planned:
        self.check_range(dtype)
        bank = None if self.filterbank is None else self.filterbank.plan(dtype)
        plan = kernels[dtype].Features(
            power=self.power, filterbank=bank, log_floor=self.log_floor or 0.0
        )
        return _Planned(plan, 0 if self.filterbank is None else self.filterbank.nbytes)


class _Planned(NamedTuple):
    plan: FeaturesPlan
    nbytes: int  #: of the filterbank that it keeps alive


#: Making a plan is a large part of a short call.
_plans: PlanCache[_Planned] = PlanCache(max_bytes=32 << 20, max_count=64)


def features_of(
    y: ArrayLike,
    framing: Framing,
    features: Features,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Array:
    """`spectrogram`, with its settings already checked."""
    y, framing, output = spectrogram_arguments(y, framing, features, dtype, out)
    result = output.buffer(y)
    plans = framing.plan(y.dtype), features.plan(y.dtype)
    rows = signal_rows(y), spectrogram_rows(result)
    if not kernels[y.dtype].spectrogram(*plans, *rows, get_num_threads()):
        raise bad_values("y", y)
    return output.deliver(result)


def spectrogram_arguments(
    y: ArrayLike, framing: Framing, features: Features, dtype: DTypeLike | None, out: Array | None
) -> tuple[Array, Framing, Output]:
    """Checks all but the values of `y`, and returns it in the precision to compute in."""
    y, framing, frames = framed_waveform(y, framing)
    shape = *y.shape[:-1], features.size(framing), frames
    output = Output(shape, y.dtype, dtype, out, is_spectrogram=True)
    return y.astype(output.work_dtype, copy=False), framing, output
