"""Magnitude, power and mel spectrograms."""

from operator import attrgetter
from typing import Any, Unpack

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from phasefast._runtime.arrays import FLOAT32, FLOAT64
from phasefast._transform.filterbank import Filterbank, Mel, MelNorm
from phasefast._transform.framing import FramingOptions
from phasefast._transform.spectrogram import Features
from phasefast.torch import _formulas as formulas
from phasefast.torch import _operators as operators
from phasefast.torch._frames import Frames
from phasefast.torch._tensors import as_waveform, constant, fixed, in_graph, run_once


def spectrogram(
    x: Tensor,
    *,
    power: float = 2.0,
    filterbank: Tensor | ArrayLike | None = None,
    log_floor: float | None = None,
    **framing: Unpack[FramingOptions],
) -> Tensor:
    """`phasefast.spectrogram` for tensors. On the CPU, neither pass makes a complex spectrogram.

    A bin that is zero passes no gradient, whatever the power.

    Parameters
    ----------
    x : (..., samples). Half precision is computed, and returned, in float32.
    power, log_floor : as for `phasefast.spectrogram`
    filterbank : (bands, n_fft // 2 + 1), an array or a tensor, which may be learned
    **framing : as for `phasefast.stft`. The window may also be a tensor, which may be learned.

    Returns
    -------
    (..., bands, frames), or (..., bins, frames)

    Examples
    --------
    >>> import torch
    >>> pf.torch.spectrogram(torch.zeros(2, 16000), n_fft=512, power=1).shape
    torch.Size([2, 257, 126])
    """
    x = as_waveform("x", x)
    frames = Frames.of(framing, x.dtype, x.device)
    weights = None if filterbank is None else _as_filterbank(filterbank, frames, x)
    return _features(x, frames, power, weights, log_floor)


def melspectrogram(
    x: Tensor,
    *,
    sr: float = 22050,
    power: float = 2.0,
    log_floor: float | None = None,
    n_mels: int = 128,
    fmin: float = 0.0,
    fmax: float | None = None,
    htk: bool = False,
    norm: MelNorm = "slaney",
    **framing: Unpack[FramingOptions],
) -> Tensor:
    """`phasefast.melspectrogram` for tensors, with the same keywords and values.

    Parameters
    ----------
    x, power, log_floor, **framing : as for `spectrogram`
    sr, n_mels, fmin, fmax, htk, norm : as for `phasefast.mel_filterbank`

    Returns
    -------
    (..., n_mels, frames)

    Examples
    --------
    >>> import torch
    >>> hifi_gan = dict(n_fft=1024, center="same", pad_mode="reflect", n_mels=80, fmax=8000)
    >>> pf.torch.melspectrogram(torch.zeros(8192), power=1, log_floor=1e-5, **hifi_gan).shape
    torch.Size([80, 32])
    """
    x = as_waveform("x", x)
    frames = Frames.of(framing, x.dtype, x.device)
    mel = [fixed(value) for value in (sr, frames.n_fft, n_mels, fmin, fmax, htk, norm)]
    return _features(x, frames, power, mel_weights(x.dtype, x.device, *mel), log_floor)


@in_graph
def mel_weights(dtype: torch.dtype, device: torch.device, *mel: Any) -> Tensor:
    return constant(Filterbank.of_mel(Mel.of(*mel)), attrgetter("weights"), dtype, device)


def _as_filterbank(filterbank: Tensor | ArrayLike, frames: Frames, x: Tensor) -> Tensor:
    if not isinstance(filterbank, Tensor):
        if not torch.compiler.is_dynamo_compiling():
            bank = Filterbank.of(filterbank, frames.n_fft)
            return constant(bank, attrgetter("weights"), x.dtype, x.device)
        filterbank = torch.as_tensor(filterbank)
    if filterbank.is_complex():
        raise TypeError(f"filterbank must be real, but has dtype {filterbank.dtype}")
    if filterbank.ndim != 2 or filterbank.shape[1] != frames.bins or filterbank.shape[0] == 0:
        Filterbank.of(np.broadcast_to(0.0, filterbank.shape), frames.n_fft)  # which explains
    return filterbank.to(x.device, x.dtype, non_blocking=not x.is_cpu)


def _features(
    x: Tensor, frames: Frames, power: float, filterbank: Tensor | None, log_floor: float | None
) -> Tensor:
    power, floor = _checked(fixed(power), fixed(log_floor), x.dtype)
    frames.check_signal("x", x.shape[-1])
    values: Tensor
    if filterbank is not None and filterbank.requires_grad:
        values = formulas.bands_of(operators.spectrogram(x, None, power, *frames), filterbank)
    else:
        values = operators.spectrogram(x, filterbank, power, *frames)
    return values if floor is None else values.clamp(min=floor).log()


@run_once
def _checked(
    power: float, log_floor: float | None, dtype: torch.dtype
) -> tuple[float, float | None]:
    features = Features.of(power, None, log_floor)
    features.check_range(FLOAT64 if dtype == torch.float64 else FLOAT32)
    return features.power, features.log_floor
