"""The STFT and its inverse, with torch's signatures."""

import warnings
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from phasefast._runtime.arrays import check_waveform_shape
from phasefast._runtime.scalars import as_choice, as_integer
from phasefast._transform.framing import Center, Framing, FramingOptions
from phasefast.torch import _formulas as formulas
from phasefast.torch import _operators as operators
from phasefast.torch._frames import Frames
from phasefast.torch._tensors import (
    as_inexact,
    as_stft,
    fixed,
    in_precision,
    is_readable,
    precision_of,
)

#: torch's names for padding, and numpy's.
_PAD_MODES = {"reflect": "reflect", "constant": "constant", "replicate": "edge", "circular": "wrap"}


def stft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: Center = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
) -> Tensor:
    """The STFT, with the signature, the defaults and the values of `torch.stft`.

    It also takes any number of leading axes, `center="same"`, and signals shorter than their
    padding.

    Parameters
    ----------
    input : (..., samples). Half precision is computed in float32.
    n_fft : the size of the FFT
    hop_length : by default `n_fft // 4`
    win_length : by default `n_fft`
    window : (win_length,). By default it is all ones, which leaks: pass `torch.hann_window`.
    center : True, False or "same", as for `phasefast.stft`
    pad_mode : "reflect", "constant", "replicate" or "circular"
    normalized : divide by the root of `n_fft`
    onesided : give only the bins up to `n_fft // 2`; the default, unless an argument is complex
    return_complex : False puts the real and imaginary parts on a last axis
    align_to_window : with `center=False`, start the first window, not the first frame, at sample 0

    Returns
    -------
    (..., bins, frames)

    Examples
    --------
    >>> import torch
    >>> pf.torch.stft(torch.zeros(2, 16000), 512, window=torch.hann_window(512)).shape
    torch.Size([2, 257, 126])
    """
    signal = as_inexact("input", input)
    check_waveform_shape("input", tuple(signal.shape), None)
    mode = _PAD_MODES[as_choice("pad_mode", pad_mode, _PAD_MODES)]
    options = _options(n_fft, hop_length, win_length, center, "edge" if mode == "wrap" else mode)
    frames = _frames(options, window, normalized, signal)
    signal = in_precision(signal, precision_of(frames.window))
    if align_to_window is not None and center:
        raise ValueError("align_to_window is only for center=False")
    if align_to_window:
        spare = frames.n_fft - frames.window.shape[0]
        signal = functional.pad(signal, (frames.lead, spare - frames.lead))
    count = frames.check_signal("input", signal.shape[-1])
    if mode == "wrap":
        signal, frames = formulas.pad(signal, Frames(*frames[:-1], mode)), frames.unpadded()

    is_complex = signal.is_complex() or frames.window.is_complex()
    if is_complex and onesided:
        raise ValueError("onesided=True needs a real input and a real window")
    spectra: Tensor
    if is_complex or onesided is False:
        spectra = torch.fft.fft(formulas.windowed(signal, frames)).mT
    else:
        spectra = operators.stft(signal, count, *frames)
    return torch.view_as_real(spectra) if return_complex is False else spectra


def istft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: Center = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: int | None = None,
    return_complex: bool = False,
) -> Tensor:
    """The least-squares inverse, with the signature, the defaults and the values of `torch.istft`.

    Unlike torch's, it never waits for a GPU, and it exports to ONNX. Like torch's, it refuses a
    window that leaves a sample uncovered, but it looks only on the CPU and when not traced.
    Elsewhere such a sample is zero.

    Parameters
    ----------
    input : (..., bins, frames), complex
    n_fft, hop_length, win_length, window, center, normalized : as given to `stft`
    onesided : whether `input` has only the bins up to `n_fft // 2`; by default its shape says
    length : the samples to return. Without it, up to a hop less one of the original are missing.
    return_complex : give a complex signal, from an `input` that has all `n_fft` bins

    Returns
    -------
    (..., samples)

    Examples
    --------
    >>> import torch
    >>> x, window = torch.randn(16000), torch.hann_window(512)
    >>> spectra = pf.torch.stft(x, 512, window=window)
    >>> pf.torch.istft(spectra, 512, window=window, length=16000).allclose(x, atol=1e-5)
    True
    """
    spectra = as_stft("input", input)
    options = _options(n_fft, hop_length, win_length, center, "constant")
    frames = _frames(options, window, normalized, spectra)
    spectra = in_precision(spectra, precision_of(frames.window))
    bins, count = spectra.shape[-2:]
    if onesided is None:
        onesided = bool(bins != frames.n_fft)
    if onesided and bins != frames.bins:  # which this explains
        Framing.of_spectrogram("input", tuple(spectra.shape), options)
    if not onesided and bins != frames.n_fft:
        raise ValueError(f"input has {bins} bins, but onesided=False needs all n_fft={n_fft}")
    if onesided if return_complex else frames.window.is_complex():
        raise ValueError("a complex signal or window needs return_complex=True and all n_fft bins")
    if length is None:
        length = frames.shortest_length(count)
    elif not torch.compiler.is_compiling():
        length = as_integer("length", length, 0)
    if not frames.window.is_complex():
        _check_coverage(frames, count, length)

    if return_complex:
        return formulas.inverse(torch.fft.ifft(spectra.mT), length, frames)
    halves = spectra if onesided else spectra[..., : frames.bins, :]
    signal: Tensor = operators.istft(halves, length, *frames)
    return signal


def _options(
    n_fft: int, hop_length: int | None, win_length: int | None, center: Center, pad_mode: str
) -> FramingOptions:
    n_fft = as_integer("n_fft", fixed(n_fft), 2)
    return {
        "n_fft": n_fft,
        "hop_length": n_fft // 4 if hop_length is None else hop_length,
        "win_length": win_length,
        "center": center,
        "pad_mode": pad_mode,
    }


def _frames(
    options: FramingOptions, window: Tensor | None, normalized: bool, like: Tensor
) -> Frames:
    """A normalised window serves both directions, since the inverse divides by its square."""
    if window is None:
        hann = Frames.of(options, precision_of(like), like.device)
        frames = Frames(torch.ones_like(hann.window), *hann[1:])
    else:
        window = as_inexact("window", window)
        frames = Frames.under(window, options, precision_of(like, window), like.device)
    return Frames(frames.window * frames.n_fft**-0.5, *frames[1:]) if normalized else frames


def _check_coverage(frames: Frames, count: int, length: int) -> None:
    frames.check_invertible()
    if not is_readable(frames.window):
        return
    first, end = _support(frames.framing())
    last_start = (count - 1) * frames.hop_length - frames.pad
    reach = last_start + frames.n_fft
    if first > frames.pad or last_start + end < min(length, reach):
        raise ValueError(
            "the window is zero at an end of the signal, where no sample can be recovered; use "
            "center=True and the signal's own length, or a window that is not zero at its ends"
        )
    if length > reach:
        warnings.warn(
            f"length={length} is more than the {reach} samples that input's {count} frames reach, "
            "so the rest is zeros; is hop_length the one that it was computed with?",
            stacklevel=3,
        )


@lru_cache(16)
def _support(framing: Framing) -> tuple[int, int]:
    """The part of a frame in which its window is not zero."""
    first, last = np.flatnonzero(framing.window)[[0, -1]].tolist()
    return framing.lead + first, framing.lead + last + 1
