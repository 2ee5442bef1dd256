"""Signal-to-distortion ratios, made safe to train with."""

import math

import torch
from torch import Tensor

from phasefast.metrics._sdr import check_pair_shapes
from phasefast.torch._rotation import turn
from phasefast.torch._tensors import as_waveform, check_finite, precision_of


def si_sdr(reference: Tensor, estimate: Tensor) -> Tensor:
    """`phasefast.metrics.si_sdr` for tensors, in dB. Negate it for a loss. Means are not removed.

    So that no example can spoil a batch, the score and its gradient are finite for any finite
    signals. It stays within what the precision resolves, ±138 dB in float32 and ±313 dB in float64.
    A silent reference or estimate gets the lowest score, and no gradient.

    Parameters
    ----------
    reference, estimate : (..., samples), with leading axes that broadcast

    Returns
    -------
    (...)

    Examples
    --------
    >>> import torch
    >>> pf.torch.si_sdr(torch.tensor([1.0, 0.0]), torch.tensor([3.0, 0.3])).round()
    tensor(20.)
    """
    reference, estimate = _as_pair(reference, estimate)
    return _score(_normalized(reference), _normalized(estimate))


def rotation_invariant_sdr(reference: Tensor, estimate: Tensor) -> Tensor:
    """`phasefast.metrics.rotation_invariant_sdr` for tensors, in dB. Negate it for a loss.

    It has the limits of `si_sdr`, so the score and its gradient are always finite.

    Parameters
    ----------
    reference, estimate : (..., samples), with leading axes that broadcast

    Returns
    -------
    (...)

    Examples
    --------
    >>> import torch
    >>> t = 2 * torch.pi * torch.arange(100) / 100
    >>> pf.torch.rotation_invariant_sdr(t.sin(), t.cos() + (3 * t).sin() / 10).round()
    tensor(20.)
    """
    reference, estimate = _as_pair(reference, estimate)
    check_finite("reference", reference)
    check_finite("estimate", estimate)
    reference, estimate = _normalized(reference), _normalized(estimate)

    quadrature = turn(reference, -math.pi / 2, keep_unturned=False)
    kept = _unturned(reference)
    turned = reference - kept
    # Every rotation has the same energy, so the best has the largest product with the estimate.
    along, across = _dot(turned, estimate), _dot(quadrature, estimate)
    floor = torch.finfo(reference.dtype).eps ** 2
    along = torch.where(along**2 + across**2 > floor, along, 1)  # else any angle will do
    scale = (along**2 + across**2).rsqrt().copysign(_dot(kept, estimate).detach())
    return _score(kept + turned * (along * scale) + quadrature * (across * scale), estimate)


def _as_pair(reference: Tensor, estimate: Tensor) -> tuple[Tensor, Tensor]:
    reference, estimate = as_waveform("reference", reference), as_waveform("estimate", estimate)
    check_pair_shapes(tuple(reference.shape), tuple(estimate.shape))
    dtype = precision_of(reference, estimate)
    return reference.to(dtype), estimate.to(dtype)


def _score(reference: Tensor, estimate: Tensor) -> Tensor:
    """The scale-invariant SDR of signals whose peaks are about 1, or 0."""
    energy, floor = _dot(reference, reference), torch.finfo(reference.dtype).eps ** 2
    target = reference * (_dot(reference, estimate) / torch.where(energy > 0, energy, 1))
    error = estimate - target
    wanted, unwanted = _dot(target, target), _dot(error, error)
    unwanted = torch.where(wanted > 0, unwanted, 1)
    return 10 * ((wanted + floor * unwanted).log10() - (unwanted + floor * wanted).log10())[..., 0]


def _normalized(signal: Tensor) -> Tensor:
    """With a peak of 1, so that energies are in range. No score depends on that scale."""
    peak = signal.detach().abs().amax(-1, keepdim=True)
    return signal / torch.where(peak > 0, peak, 1)


def _unturned(signal: Tensor) -> Tensor:
    length = signal.shape[-1]
    if length % 2:
        return signal.mean(-1, keepdim=True)
    means = [signal[..., start::2].mean(-1) for start in (0, 1)]
    return torch.stack(means, -1).tile((length // 2,))


def _dot(a: Tensor, b: Tensor) -> Tensor:
    """Not a matrix product, which autocast would take in half precision."""
    return (a * b).sum(-1, keepdim=True)
