"""ADMM for phase retrieval, unfolded into layers that can be trained."""

from typing import Unpack

import torch
from torch import Tensor, nn

from phasefast._phase.reconstruct import as_penalty, inversion_arguments, reconstruct
from phasefast._runtime.scalars import as_choice, as_integer
from phasefast._transform.framing import FramingOptions
from phasefast.torch._stft import PAD_MODES, Stft
from phasefast.torch._tensors import as_tensor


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
    **framing : as given to `stft`; `pad_mode` may be "constant", "reflect" or "edge"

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
        computed on the CPU and passes no gradient.
        """
        as_tensor("magnitude", magnitude)
        if magnitude.dtype in (torch.float16, torch.bfloat16):
            magnitude = magnitude.float()
        if start is not None:
            as_tensor("start", start)
            length = start.shape[-1] if length is None and start.ndim else length
        values, framing, length = inversion_arguments(
            magnitude.numpy(force=True), self.framing, length
        )
        shape = (*values.shape[:-2], length)
        if start is None:
            start = torch.from_numpy(
                reconstruct(values, method="pghi", length=length, **self.framing)
            )
        elif start.shape != shape:
            raise ValueError(f"start has shape {tuple(start.shape)}, but the result has {shape}")
        elif start.is_complex() or not start.isfinite().all():
            raise ValueError("start must be a real waveform, without NaN or infinity")
        signal = start.to(magnitude)
        if signal.numel() == 0:
            return signal
        if framing.frame_count(length) != values.shape[-1]:  # only if there is a single frame
            raise ValueError(f"length={length} does not give the one frame that magnitude has")
        if framing.pad_mode == "reflect" and length <= framing.pad:
            raise ValueError(
                f"torch cannot reflect {length} samples by {framing.pad}; use another pad_mode"
            )

        transform = Stft(framing, magnitude, length)
        target, nearest, multipliers = magnitude.mT, None, magnitude.new_zeros(())
        for layer in self.layers:
            consistent = transform.analyze(signal)
            if nearest is not None:
                multipliers = multipliers + consistent - nearest
            # The inverse STFT of the multipliers is always zero, so they are left out of it.
            nearest = layer(consistent + multipliers, target)
            signal = transform.synthesize(nearest, damped=layer is self.layers[-1])
        return signal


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
        y = spectra.abs()
        a, b = self.slopes.to(y.dtype)
        u = (a + self.rho / (1 + self.rho)) * y + (b + 1 / (1 + self.rho)) * v
        for bend, knot in zip(self.bends, self.knots, strict=True):
            u = u + bend * torch.relu(y - knot * v)
        silent = y < torch.finfo(y.dtype).tiny
        return torch.where(silent, 1, spectra) * (torch.relu(u) / torch.where(silent, 1, y))
