"""The ends of separated sources, damped as the kernels' `Edge` damps them."""

from collections.abc import Callable
from typing import Any, Literal

import torch
from torch import Tensor

from phasefast._core import kernels
from phasefast._runtime.arrays import FLOAT64
from phasefast._transform.edges import ROUNDING, WEAK_FOR_SOURCES
from phasefast._transform.framing import Framing, FramingOptions
from phasefast.torch import _formulas as formulas
from phasefast.torch._frames import Frames, fixed_options
from phasefast.torch._tensors import run_once

type Side = Literal["head", "tail"]


def weak_frames(frames: Frames, options: FramingOptions, length: int) -> list[Side]:
    """The ends at which a signal may have samples of weak coverage. Most framings have none."""
    named, count = fixed_options({**options, "n_fft": frames.n_fft}), frames.frame_count(length)
    if isinstance(named.get("window"), Tensor) or count * frames.hop_length < len(frames.window):
        return ["head", "tail"]
    begin, end = _well_covered(**named)
    sides: list[Side] = ["head"] if begin > frames.pad else []
    # The first test is for any length, so that a graph of dynamic shape need not ask the second.
    can_be_weak = end < frames.pad + frames.shortest_length(2) - 1
    if can_be_weak and (count - 1) * frames.hop_length + end < frames.pad + length:
        sides.append("tail")
    return sides


@run_once
def _well_covered(**options: Any) -> tuple[int, int]:
    """From the start of a frame."""
    framing = Framing.of(**options)
    begin, end = kernels[FLOAT64].well_covered(framing.plan(FLOAT64))
    return framing.lead + begin, framing.lead + end


def settle(
    sources: Tensor,
    mixture: Tensor,
    frames: Frames,
    sides: list[Side],
    piece_at: Callable[[int], Tensor],
) -> Tensor:
    """Damps least-squares sources, and shares out by their powers what they then leave.

    `piece_at(t)` is the inverse FFT of the frame `t` that they were made from.
    """
    length = mixture.shape[-1]
    count = frames.frame_count(length)
    coverage = formulas.coverage(count, frames)
    sources = sources * (formulas.cropped(coverage, length, frames) > 0)
    for side in sides:
        if side == "tail" or frames.pad_after == 0:  # a padded signal starts inside its window
            t = 0 if side == "head" else count - 1
            sources = _damped(sources, piece_at(t), t, side, coverage, frames)
    peak = sources.detach().abs().amax(0)
    powers = formulas.ratio(sources, peak).square() + (peak < torch.finfo(peak.dtype).tiny)
    return sources + powers * ((mixture - sources.sum(0)) / powers.sum(0))


def _damped(
    signals: Tensor, piece: Tensor, t: int, side: Side, coverage: Tensor, frames: Frames
) -> Tensor:
    """Where the coverage D is weak, divides by D plus about the frame's relative mismatch."""
    window, size = frames.window, len(frames.window)
    coverage = coverage.narrow(0, t * frames.hop_length + frames.lead, size)
    greatest = coverage.amax(0)
    start = t * frames.hop_length + frames.lead - frames.pad
    begin, end = max(start, 0), min(start + size, signals.shape[-1])
    if begin >= end:
        return signals
    present = slice(begin - start, end - start)
    samples, coverage = signals[..., begin:end], coverage[present]
    is_well = (coverage > 0) & (coverage >= WEAK_FOR_SOURCES * greatest)

    peak = torch.cat([piece, samples * is_well], -1).detach().abs().amax(-1, keepdim=True)
    piece, scaled = formulas.ratio(piece, peak), formulas.ratio(samples * is_well, peak)
    mismatch = piece[..., frames.lead :][..., present] - window[present] * scaled
    # A frame that overlaps no other always matches the result, but not where its window is zero.
    stray = _mean_square(piece, formulas.frame_window(frames) == 0)
    error = torch.maximum(_mean_square(mismatch, is_well), stray)
    # With no well-covered sample, the frame's own peak stands in for the signal.
    stand_in = piece.square().amax(-1, keepdim=True)
    level = torch.where(is_well.any(), _mean_square(scaled, is_well) * greatest, stand_in)
    square = formulas.ratio(error, level)
    excess = square.clamp(min=ROUNDING**2).sqrt() - ROUNDING
    gain = formulas.ratio(coverage, coverage + greatest * (square + excess))

    is_early = torch.arange(size, device=window.device)[present] < window.square().argmax()
    is_damped = ~is_well & (is_early if side == "head" else ~is_early)
    samples = samples * torch.where(is_damped, gain * ((level > 0) | (error == 0)), 1)
    return torch.cat([signals[..., :begin], samples, signals[..., end:]], -1)


def _mean_square(values: Tensor, chosen: Tensor) -> Tensor:
    return (values * chosen).square().sum(-1, keepdim=True) / chosen.sum().clamp(min=1)
