"""ADMM for phase retrieval, unfolded into layers that can be trained."""

from typing import Unpack

import torch
from torch import Tensor, nn

from phasefast._phase.reconstruct import as_penalty, inversion_arguments, reconstruct
from phasefast._runtime.arrays import Array
from phasefast._runtime.scalars import as_choice, as_integer
from phasefast._transform.edges import WEAK_FOR_TRANSFORMS
from phasefast._transform.framing import PAD_MODES, FramingOptions
from phasefast.torch import _formulas as formulas
from phasefast.torch import _operators as operators
from phasefast.torch._frames import Frames
from phasefast.torch._tensors import (
    as_spectrogram,
    as_tensor,
    is_readable,
    is_recording,
    is_transformed,
    values_of,
)


class UnfoldedADMM(nn.Module):
    """`phasefast.reconstruct(method="admm")` with a proximal operator to learn in each iteration.

    After Vial, Magron, Oberlin and Févotte (2022). For a magnitude `y` and its target `v`, a
    layer's operator is `max(a y + b v + sum(c max(y - k v, 0)), 0)`. It starts out as that of the
    Euclidean distance, and whatever it learns, the output scales with the input.

    Parameters
    ----------
    n_layers : iterations
    n_knots : the terms of that sum
    rho : the penalty of the ADMM that the untrained module equals; by default `reconstruct`'s
    **framing : as given to `stft`

    Examples
    --------
    >>> import torch
    >>> V = abs(pf.stft(np.sin(1e-4 * np.arange(8000) ** 2), n_fft=512))
    >>> signal = pf.torch.UnfoldedADMM(4)(torch.from_numpy(V))
    >>> np.allclose(signal.detach(), pf.reconstruct(V, method="admm", n_iter=4), atol=1e-5)
    True
    """

    def __init__(
        self,
        n_layers: int = 8,
        *,
        n_knots: int = 3,
        rho: float = 0.3,
        **framing: Unpack[FramingOptions],
    ) -> None:
        super().__init__()
        n_layers = as_integer("n_layers", n_layers, 1, 10_000)
        n_knots, rho = as_integer("n_knots", n_knots, 0, 1000), as_penalty(rho)
        as_choice("pad_mode", framing.get("pad_mode", "constant"), PAD_MODES)
        self.framing = framing
        self.layers = nn.ModuleList(_Proximal(n_knots, rho) for _ in range(n_layers))

    def forward(
        self, magnitude: Tensor, start: Tensor | None = None, *, length: int | None = None
    ) -> Tensor:
        """From magnitudes `(..., bins, frames)` to signals `(..., samples)`.

        `start` is the signal to begin with, and sets the length. By default it is PGHI's, which is
        computed on the CPU and passes no gradient. Export and `torch.func` need it to be given.
        """
        magnitude = as_spectrogram("magnitude", magnitude)
        if magnitude.is_complex():
            raise TypeError("magnitude must be real, but is complex; take magnitude.abs()")
        if start is not None:
            as_tensor("start", start)
            length = start.shape[-1] if length is None and start.ndim else length
        if start is None or is_readable(magnitude):
            values, _, length = inversion_arguments(_values_of(magnitude), self.framing, length)
        if start is None:
            start = torch.from_numpy(
                reconstruct(values, method="pghi", length=length, **self.framing)
            )
        elif start.shape != (shape := (*magnitude.shape[:-2], length)):
            raise ValueError(f"start has shape {tuple(start.shape)}, but the result has {shape}")
        elif start.is_complex() or (is_readable(start) and not start.isfinite().all()):
            raise ValueError("start must be a real waveform, without NaN or infinity")
        signal = start.to(magnitude)
        if signal.numel() == 0:
            return signal
        frames = Frames.of_spectrogram("magnitude", magnitude, self.framing, magnitude.dtype)
        count, length = magnitude.shape[-1], signal.shape[-1]
        if frames.frame_count(length) != count:
            counted = "one frame" if count == 1 else f"{count} frames"
            raise ValueError(f"length={length} does not give the {counted} that magnitude has")

        nearest, multipliers = None, magnitude.new_zeros(())
        for layer in self.layers:
            consistent = operators.stft(signal, count, *frames)
            if nearest is not None:
                multipliers = multipliers + consistent - nearest
            # The inverse STFT of the multipliers is always zero, so they are left out of it.
            nearest = layer(consistent + multipliers, magnitude)
            signal = operators.istft(nearest, length, *frames)
        # Weak edges fade out, instead of magnifying the last spectra's inconsistency.
        coverage = formulas.coverage(count, frames)
        fade = (coverage / (WEAK_FOR_TRANSFORMS * coverage.amax(0))).clamp(max=1)
        return signal * formulas.cropped(fade, length, frames)


def _values_of(magnitude: Tensor) -> Array:
    if is_recording() or is_transformed():
        raise ValueError(
            "the default start is computed outside torch, so pass start= to export this module or "
            "to use it under torch.func"
        )
    return values_of(magnitude)


class _Proximal(nn.Module):
    """Keeps each bin's phase, and maps its magnitude and its target to a new magnitude."""

    def __init__(self, n_knots: int, rho: float) -> None:
        super().__init__()
        self.rho = rho
        # What training adds to the Euclidean operator, which is then exact in any precision.
        self.slopes = nn.Parameter(torch.zeros(2))
        self.bends = nn.Parameter(torch.zeros(n_knots))
        self.knots = nn.Parameter(torch.logspace(-2, 2, n_knots + 2, base=2)[1:-1].clone())

    def forward(self, spectra: Tensor, v: Tensor) -> Tensor:
        y, cosine, sine = formulas.polar(spectra)
        a, b = self.slopes.to(y.dtype)
        u = (a + self.rho / (1 + self.rho)) * y + (b + 1 / (1 + self.rho)) * v
        for bend, knot in zip(self.bends, self.knots, strict=True):
            u = u + bend * torch.relu(y - knot * v)
        u = torch.relu(u)
        return torch.complex(u * cosine, u * sine)
