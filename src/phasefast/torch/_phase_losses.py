"""Losses for networks that estimate a phase."""

import math
from typing import Unpack

import torch
from torch import Tensor

from phasefast._transform.framing import FramingOptions
from phasefast.torch import _formulas as formulas
from phasefast.torch import _operators as operators
from phasefast.torch._frames import Frames
from phasefast.torch._tensors import as_spectrogram, as_stft, precision_of


def consistency_loss(spectra: Tensor, **framing: Unpack[FramingOptions]) -> Tensor:
    """How much of a spectrogram no signal has: the mean of `abs(S - stft(istft(S))) ** 2`.

    It is zero for a true STFT. The signal is the one that `phasefast.metrics.inconsistency` takes.

    Parameters
    ----------
    spectra : (..., bins, frames), complex
    **framing : as given to `phasefast.stft`

    Returns
    -------
    ()

    Examples
    --------
    >>> import torch
    >>> S = torch.from_numpy(pf.stft(np.random.default_rng(0).standard_normal(8000), n_fft=512))
    >>> bool(pf.torch.consistency_loss(S) < 1e-20), bool(pf.torch.consistency_loss(S.conj()) > 1)
    (True, True)
    """
    spectra = as_stft("spectra", spectra)
    frames = Frames.of_spectrogram("spectra", spectra, framing, precision_of(spectra))
    if frames.pad_mode != "constant":  # the padding is then a part of the signal
        frames = frames.unpadded()
    count = spectra.shape[-1]
    signal = operators.istft(spectra, frames.shortest_length(count + 1) - 1, *frames)
    return formulas.squared(spectra - operators.stft(signal, count, *frames)).mean()


def phase_loss(estimate: Tensor, reference: Tensor) -> Tensor:
    """The anti-wrapping phase loss of MP-SENet (Lu, Ai and Ling, 2023), in radians.

    It is the sum of three mean absolute errors, each taken round the circle: of the phase, of its
    difference along frequency (the group delay), and of its difference along time (the
    instantaneous frequency). Each is at most pi, and about half of that for a random phase.

    Parameters
    ----------
    estimate, reference : (..., bins, frames), of one shape: phases in radians, or complex spectra.
        A complex zero has phase 0, and passes no gradient.

    Returns
    -------
    ()

    Examples
    --------
    >>> import torch
    >>> phase = torch.rand(257, 100)
    >>> pf.torch.phase_loss(phase + 2 * torch.pi + 0.5, phase).round(decimals=3)
    tensor(0.5000)
    """
    estimate, reference = (
        as_spectrogram("estimate", estimate),
        as_spectrogram("reference", reference),
    )
    if estimate.shape != reference.shape:
        raise ValueError(
            f"estimate has shape {tuple(estimate.shape)}, but reference has "
            f"{tuple(reference.shape)}"
        )
    first, second = (formulas.angle(x) if x.is_complex() else x for x in (estimate, reference))
    turns = (first - second) / math.tau
    along_frequency = turns[..., 1:, :] - turns[..., :-1, :]
    loss = _mean_distance(turns) + _mean_distance(along_frequency)
    if turns.shape[-1] > 1:
        loss = loss + _mean_distance(turns[..., 1:] - turns[..., :-1])
    return math.tau * loss


def _mean_distance(turns: Tensor) -> Tensor:
    """From the nearest whole turn."""
    return (turns - torch.round(turns.detach())).abs().mean()
