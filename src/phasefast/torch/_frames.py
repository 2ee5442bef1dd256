"""A framing as the operators take it: a tensor for the window, and plain settings."""

from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from phasefast._runtime.cache import PlanCache
from phasefast._transform.framing import Center, Framing, FramingOptions
from phasefast._transform.windows import Window
from phasefast.torch._tensors import (
    as_inexact,
    constant,
    fixed,
    in_graph,
    in_precision,
    is_readable,
    run_once,
    values_of,
)


class Frames(NamedTuple):
    window: Tensor
    n_fft: int
    hop_length: int
    pad: int
    pad_after: int
    pad_mode: str

    @staticmethod
    def of(
        options: FramingOptions, dtype: torch.dtype, device: torch.device, invertible: bool = False
    ) -> Frames:
        """From the framing keywords, among which the window may be a tensor."""
        named = fixed_options(options)
        if not isinstance(named.get("window"), Tensor):
            settings = _settings(invertible, **named)[1:]
            return Frames(_window(dtype, device, **named), *settings)
        window = as_inexact("window", named["window"])
        if window.is_complex():
            raise TypeError(f"window must be real, but has dtype {window.dtype}")
        frames = Frames.under(window, options, dtype, device)
        if invertible:
            frames.check_invertible()
        return frames

    @staticmethod
    def under(
        window: Tensor, options: FramingOptions, dtype: torch.dtype, device: torch.device
    ) -> Frames:
        """With this window in place of the keywords' own. Its values go unread."""
        settings = _settings(False, **fixed_options({**options, "window": "hann"}))
        if window.shape != settings[:1]:
            advice = f"; pass win_length={len(window)}" if window.ndim == 1 else ""
            raise ValueError(
                f"window has shape {tuple(window.shape)}, but win_length is {settings[0]}{advice}"
            )
        if window.device != device:
            window = window.to(device, non_blocking=window.is_cpu)
        return Frames(in_precision(window, dtype), *settings[1:])

    @staticmethod
    def of_spectrogram(
        name: str, spectra: Tensor, options: FramingOptions, dtype: torch.dtype
    ) -> Frames:
        """For an inverse. `n_fft` defaults to `2 * (bins - 1)`."""
        bins, n_fft = fixed(spectra.shape[-2]), options.get("n_fft")
        resolved: FramingOptions = {**options, "n_fft": 2 * (bins - 1) if n_fft is None else n_fft}
        frames = Frames.of(resolved, dtype, spectra.device, invertible=True)
        if frames.bins != bins:  # which this explains
            Framing.of_spectrogram(name, tuple(spectra.shape), options)
        return frames

    @property
    def bins(self) -> int:
        return self.n_fft // 2 + 1

    @property
    def lead(self) -> int:
        """The samples from the start of a frame to the start of its window."""
        return (self.n_fft - self.window.shape[-1]) // 2

    @property
    def center(self) -> Center:
        if self.pad == self.pad_after == self.n_fft // 2:
            return True
        return "same" if self.pad_after else False

    def frame_count(self, length: int) -> int:
        return 1 + (self.pad + length + self.pad_after - self.n_fft) // self.hop_length

    def shortest_length(self, count: int) -> int:
        return self.n_fft + (count - 1) * self.hop_length - self.pad - self.pad_after

    def check_signal(self, name: str, length: int) -> int:
        """The frames in a signal, which must have some."""
        if length == 0 or self.frame_count(length) < 1:
            self.layout().check_signal(name, length)
        return self.frame_count(length)

    def check_invertible(self) -> None:
        """Refuse gaps between the frames, as far as the window's values can be seen."""
        if is_readable(self.window):
            self.framing().check_invertible()
        elif self.hop_length > len(self.window):
            self.layout().check_invertible()

    def unpadded(self) -> Frames:
        return Frames(self.window, self.n_fft, self.hop_length, 0, 0, "constant")

    def layout(self) -> Framing:
        """A framing with these frames and no window, for its messages."""
        return self._framing_with(np.ones)

    def framing(self) -> Framing:
        """For the kernels. The window must be readable."""
        weights = values_of(self.window)
        key = weights.tobytes(), len(weights), self[1:]
        return _framings.get(key) or _framings.add(key, self._framing_with(weights))

    def _framing_with(self, window: Window) -> Framing:
        size = self.window.shape[-1]
        return Framing.of(self.n_fft, self.hop_length, size, window, self.center, self.pad_mode)


#: In front of the package's own cache, because checking a window costs more than a short STFT.
_framings: PlanCache[Framing] = PlanCache(max_bytes=64 << 20, max_count=64)


def fixed_options(options: FramingOptions) -> dict[str, Any]:
    """As constants for `torch.compile`, to which an array is a tensor."""
    named: dict[str, Any] = dict(options)
    if torch.compiler.is_dynamo_compiling():
        named = {name: fixed(value) for name, value in named.items()}
        if isinstance(named.get("window"), np.ndarray):
            named["window"] = torch.as_tensor(named["window"])
    return named


@run_once
def _settings(invertible: bool, **options: Any) -> tuple[int, int, int, int, int, str]:
    """The window's length, and the fields of `Frames` after the window."""
    framing = Framing.of(**options)
    if not isinstance(framing.pad_mode, str):
        raise ValueError("pad_mode must be the name of a mode here, but is a function")
    if invertible:
        framing.check_invertible()
    padding = framing.pad, framing.pad_after, framing.pad_mode
    return framing.win_length, framing.n_fft, framing.hop_length, *padding


@in_graph
def _window(dtype: torch.dtype, device: torch.device, **options: Any) -> Tensor:
    return constant(Framing.of(**options), attrgetter("window"), dtype, device)
