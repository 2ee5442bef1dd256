"""Each operator in torch's own: for other devices, for ONNX, and for higher derivatives.

Nothing here reads a tensor's values on the host, or multiplies matrices under autocast. Every
gradient is finite at zero. Spectra are `(..., bins, frames)`, and `frames` stands for the fields of
`Frames`, which an operator takes one by one.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.nn import functional

from phasefast.torch._frames import Frames


def pad(signal: Tensor, frames: Frames) -> Tensor:
    """The signal whose frames with `center=False` are these."""
    before, after, mode = frames.pad, frames.pad_after, frames.pad_mode
    if before + after == 0:
        return signal
    if mode == "constant":
        return functional.pad(signal, (before, after))
    length = signal.shape[-1]
    if mode == "reflect" and length > after:
        rows = functional.pad(signal.reshape(-1, 1, length), (before, after), mode)
        return rows.reshape(*signal.shape[:-1], rows.shape[-1])
    position = torch.arange(-before, length + after, device=signal.device)
    if mode == "wrap":
        nearest = position % length
    elif mode in ("reflect", "symmetric"):
        repeat = int(mode == "symmetric")  # whether the end comes twice
        period = max(2 * (length - 1 + repeat), 1)
        nearest = torch.minimum(position % period, (-position - repeat) % period)
    else:
        nearest = position.clamp(0, length - 1)
    padded = signal.index_select(-1, nearest)
    if mode != "linear_ramp":
        return padded
    beyond = (position - nearest).to(signal.dtype)
    return padded * (1 - torch.maximum(-beyond / max(before, 1), beyond / after))


def frame_window(frames: Frames) -> Tensor:
    """The window, centred in a frame."""
    window, spare = frames.window, frames.n_fft - frames.window.shape[-1]
    return functional.pad(window, (frames.lead, spare - frames.lead)) if spare else window


def windowed(signal: Tensor, frames: Frames) -> Tensor:
    """`(..., frames, n_fft)`"""
    return pad(signal, frames).unfold(-1, frames.n_fft, frames.hop_length) * frame_window(frames)


def one_frame(signal: Tensor, t: int, frames: Frames) -> Tensor:
    """`(..., n_fft)`, under the window."""
    samples = pad(signal, frames).narrow(-1, t * frames.hop_length, frames.n_fft)
    return samples * frame_window(frames)


def overlap_add(pieces: Tensor, hop_length: int) -> Tensor:
    """Sums `(..., count, size)`, each a hop after the last."""
    *leading, count, size = pieces.shape
    length = size + (count - 1) * hop_length
    if torch.onnx.is_in_onnx_export():  # where the quicker operator below makes an invalid graph
        columns = pieces.reshape(-1, count, size).mT
        signal = functional.fold(columns, (1, length), (1, size), stride=(1, hop_length))
        return signal.reshape(*leading, length)
    shape = [*leading, length]
    summed: Tensor = torch.ops.aten.unfold_backward(pieces, shape, len(leading), size, hop_length)
    return summed


def coverage(count: int, frames: Frames) -> Tensor:
    """The summed squares of `count` windows, from the first frame's start. Zero where rounding is
    all that there is."""
    summed = overlap_add(frame_window(frames).square().expand(count, -1), frames.hop_length)
    size = summed.abs()  # torch lets a window be complex
    return torch.where(size > size.amax(0) * torch.finfo(size.dtype).eps ** 2, summed, 0)


def cropped(signal: Tensor, length: int, frames: Frames) -> Tensor:
    """From the first frame's start to the caller's samples, with zeros where the frames end."""
    missing: Any = torch.sym_max(frames.pad + length - signal.shape[-1], 0)
    if not statically_known_true(missing == 0):
        signal = functional.pad(signal, (0, missing))
    return signal.narrow(-1, frames.pad, length)


def inverse(pieces: Tensor, length: int, frames: Frames) -> Tensor:
    """The signal whose windowed frames are nearest to `(..., count, n_fft)`."""
    covered = coverage(pieces.shape[-2], frames)
    gains = 1 / torch.where(covered == 0, torch.inf, covered)
    signal = overlap_add(pieces * frame_window(frames), frames.hop_length)
    return cropped(signal, length, frames) * cropped(gains, length, frames)


def stft(signal: Tensor, _count: int, *frames: Any) -> Tensor:
    spectra: Tensor = torch.fft.rfft(windowed(signal, Frames(*frames)))
    return spectra.mT


def istft(spectra: Tensor, length: int, *frames: Any) -> Tensor:
    framing = Frames(*frames)
    return inverse(torch.fft.irfft(spectra.mT, framing.n_fft), length, framing)


def spectrogram(signal: Tensor, filterbank: Tensor | None, power: float, *frames: Any) -> Tensor:
    spectra = stft(signal, 0, *frames)
    if power == 2:
        values = squared(spectra)
    else:
        values = spectra.abs()
        if power != 1:
            silent = values < torch.finfo(values.dtype).tiny
            values = torch.where(silent, 0, torch.where(silent, 1, values) ** power)
    return values if filterbank is None else bands_of(values, filterbank)


def bands_of(values: Tensor, filterbank: Tensor) -> Tensor:
    with full_precision(values):
        return (values.mT @ filterbank.mT).mT


def full_precision(like: Tensor) -> AbstractContextManager[object]:
    """Turns autocast off, if it is on."""
    device = like.device.type
    if device != "meta" and torch.is_autocast_enabled(device):
        return torch.autocast(device, enabled=False)
    return nullcontext()


def project(signal: Tensor, magnitude: Tensor, *frames: Any) -> Tensor:
    """A step of Griffin-Lim: the signal nearest to this one's phases under these magnitudes."""
    spectra = with_magnitude(stft(signal, 0, *frames), magnitude)
    return istft(spectra, signal.shape[-1], *frames)


def distances(signal: Tensor, other: Tensor, floor: float, *frames: Any) -> Tensor:
    """`(..., 4)`: for their magnitudes a and b, sums of (a - b)², a², |log(a / b)|, |a - b|."""
    a, b = (floored_magnitude(stft(x, 0, *frames), floor) for x in (signal, other))
    difference = a - b
    terms = difference.square(), a.square(), (a / b).log().abs(), difference.abs()
    return torch.stack([term.sum((-2, -1)) for term in terms], -1)


def floored_magnitude(spectra: Tensor, floor: float) -> Tensor:
    """`floor` is the least power."""
    return squared(spectra).clamp(min=floor).sqrt()


def squared(spectra: Tensor) -> Tensor:
    real, imaginary = _parts(spectra)
    return real.square() + imaginary.square()


def ratio(a: Tensor | float, b: Tensor) -> Tensor:
    """`a / b` for a `b` that is not negative, and 0 where `b` is 0 or subnormal."""
    quotient: Tensor = a / torch.where(b < torch.finfo(b.dtype).tiny, torch.inf, b)
    return quotient


def polar(spectra: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Magnitudes, and the cosines and sines of the phases. Zero has phase 0, and no gradient.

    Each bin is first scaled to about 1, so that no square leaves the range in either pass.
    """
    real, imaginary = _parts(spectra)
    size = torch.maximum(real.detach().abs(), imaginary.detach().abs())
    silent = size < torch.finfo(size.dtype).tiny
    divisor = torch.where(silent, torch.inf, size)
    real, imaginary = real / divisor + silent, imaginary / divisor
    length = (real.square() + imaginary.square()).sqrt()
    return length * size, real / length, imaginary / length


def angle(spectra: Tensor) -> Tensor:
    _, cosine, sine = polar(spectra)
    return torch.atan2(sine, cosine)


def with_magnitude(spectra: Tensor, magnitude: Tensor) -> Tensor:
    """The phase's gradient grows as `magnitude / abs(spectra)`. Where that is over
    `1 / sqrt(eps)` it is dropped, since a few steps in a row would overflow."""
    length, *phase = polar(spectra)
    is_firm = length > magnitude.abs() * torch.finfo(length.dtype).eps ** 0.5
    real, imaginary = (magnitude * torch.where(is_firm, part, part.detach()) for part in phase)
    return torch.complex(real, imaginary)


def _parts(spectra: Tensor) -> tuple[Tensor, ...]:
    """With the frames contiguous, as most spectra are, so that their gradient comes back so too."""
    return tuple(part.mT for part in torch.view_as_real(spectra.resolve_conj().mT).unbind(-1))
