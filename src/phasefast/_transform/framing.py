"""librosa's framing keywords, checked in one place."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import numpy as np

from phasefast._core import kernels
from phasefast._runtime.arrays import Array, DType
from phasefast._runtime.cache import PlanCache
from phasefast._runtime.limits import MAX_HOP_LENGTH, MAX_N_FFT
from phasefast._runtime.scalars import as_choice, as_flag, as_integer
from phasefast._transform.windows import Window, window_key, window_weights

if TYPE_CHECKING:
    from phasefast._core._baseline import FramingPlan, Kernels

#: Whether a signal is padded, and by how much. See `padding_of`.
type Center = bool | Literal["same"]

#: One of `PAD_MODES`, or a padding function for `numpy.pad`.
type PadMode = str | Callable[..., Any]
PAD_MODES = ("constant", "reflect", "edge", "symmetric", "linear_ramp", "empty")

#: Coverage under this share of its maximum is a gap (the tolerance of `scipy.signal.check_NOLA`).
_GAP = 1e-10


class FramingOptions(TypedDict, total=False):
    """The keywords written `**framing`. They mean what they do in `stft`."""

    n_fft: int | None
    hop_length: int | None
    win_length: int | None
    window: Window
    center: Center
    pad_mode: PadMode


@dataclass(frozen=True, eq=False)
class Framing:
    """Where the frames of a signal lie, and their window. Made by `of` or `of_spectrogram`."""

    n_fft: int
    hop_length: int
    window: Array
    center: Center
    pad_mode: PadMode
    _plans: dict[Kernels, FramingPlan] = field(default_factory=dict, init=False, repr=False)

    @staticmethod
    def of(
        n_fft: int | None = None,
        hop_length: int | None = None,
        win_length: int | None = None,
        window: Window = "hann",
        center: Center = True,
        pad_mode: PadMode = "constant",
        **unknown: object,
    ) -> Framing:
        if unknown:
            raise TypeError(
                f"unexpected keyword argument {next(iter(unknown))!r}; "
                f"the framing keywords are {', '.join(FramingOptions.__annotations__)}"
            )
        n_fft = 2048 if n_fft is None else as_integer("n_fft", n_fft, 2, MAX_N_FFT)
        win_length = n_fft if win_length is None else as_integer("win_length", win_length, 1)
        if win_length > n_fft:
            raise ValueError(f"win_length={win_length} must not be more than n_fft={n_fft}")
        if hop_length is None:
            hop_length = max(win_length // 4, 1)
        hop_length = as_integer("hop_length", hop_length, 1, MAX_HOP_LENGTH)
        if center is not True:
            center = _as_center(center, n_fft, hop_length)
        if not center or (
            not callable(pad_mode) and as_choice("pad_mode", pad_mode, PAD_MODES) == "empty"
        ):
            pad_mode = "constant"

        weights = None
        name: Hashable = window if type(window) is str else window_key(window)
        if name is None:
            weights = window_weights(window, win_length)
            name = weights.tobytes()
        key = n_fft, hop_length, win_length, name, center, pad_mode
        framing = _framings.get(key)
        if framing is None:
            if weights is None:
                weights = window_weights(window, win_length)
            framing = _framings.add(key, Framing(n_fft, hop_length, weights, center, pad_mode))
        return framing

    @staticmethod
    def of_spectrogram(name: str, shape: tuple[int, ...], options: FramingOptions) -> Framing:
        """The framing of a `(..., bins, frames)` array: `n_fft` defaults to `2 * (bins - 1)`."""
        bins, frames = shape[-2:]
        n_fft, win_length = options.get("n_fft"), options.get("win_length")
        if n_fft is None:
            n_fft = 2 * (bins - 1)
            if win_length is not None and as_integer("win_length", win_length, 1) > n_fft:
                problem = f"which means n_fft={n_fft}, less than win_length={win_length}"
                if win_length == n_fft + 1:
                    problem += f"; an odd size must be given, as n_fft={win_length}"
                raise _misfit(name, shape, problem, fits_transposed=win_length < 2 * frames)
        elif as_integer("n_fft", n_fft, 2) // 2 + 1 != bins:
            problem = f"but n_fft={n_fft} gives {n_fft // 2 + 1}"
            raise _misfit(name, shape, problem, fits_transposed=n_fft // 2 + 1 == frames)
        resolved: FramingOptions = {**options, "n_fft": n_fft}
        return Framing.of(**resolved)

    @property
    def win_length(self) -> int:
        return len(self.window)

    @property
    def bins(self) -> int:
        return self.n_fft // 2 + 1

    @cached_property
    def pad(self) -> int:
        """The samples added before a signal."""
        return padding_of(self.center, self.n_fft, self.hop_length) // 2

    @cached_property
    def pad_after(self) -> int:
        """The samples added after it."""
        return padding_of(self.center, self.n_fft, self.hop_length) - self.pad

    @property
    def lead(self) -> int:
        """The samples from the start of a frame to the start of its window."""
        return (self.n_fft - self.win_length) // 2

    @property
    def nbytes(self) -> int:
        """A bound on the memory of this framing and its plans in both precisions."""
        return 200 * self.n_fft

    @property
    def options(self) -> FramingOptions:
        """The keywords that give this framing."""
        return FramingOptions(
            n_fft=self.n_fft,
            hop_length=self.hop_length,
            win_length=self.win_length,
            window=self.window,
            center=self.center,
            pad_mode=self.pad_mode,
        )

    @cached_property
    def growth(self) -> float:
        """About the most by which transforms scale a value. There and back is windowed twice."""
        peak = float(np.abs(self.window).max()) or 1.0
        return self.n_fft * max(peak**2, 1 / peak)

    def frame_count(self, length: int) -> int:
        """The frames in a signal of `length` samples; under 1 if it is too short for any."""
        return 1 + (self.pad + length + self.pad_after - self.n_fft) // self.hop_length

    def shortest_length(self, frames: int) -> int:
        """The shortest signal that has `frames` frames. It may be up to a hop less one longer."""
        return self.n_fft + (frames - 1) * self.hop_length - self.pad - self.pad_after

    def check_signal(self, name: str, length: int) -> int:
        """The frames in a signal, which must have some."""
        frames = self.frame_count(length)
        if frames < 1:
            advice = "" if self.center is True else "; pad it, or use center=True"
            frame = f"of n_fft={self.n_fft}"
            if self.center == "same":
                frame = f"with center='same' and hop_length={self.hop_length}"
            raise ValueError(f"{name} has {length} samples, too few for one frame {frame}{advice}")
        if length == 0 and self.pad_mode != "constant":
            raise ValueError(f"{name} has no samples, so pad_mode={self.pad_mode!r} cannot pad it")
        return frames

    def check_invertible(self, advice: str = "") -> None:
        if self._has_gaps:
            raise ValueError(
                f"this window of win_length={self.win_length} and hop_length={self.hop_length} "
                "leave gaps between the frames, where the signal cannot be recovered; use a "
                f"shorter hop, or a window that is not zero at its ends{advice}"
            )

    @cached_property
    def _has_gaps(self) -> bool:
        if self.hop_length > self.win_length:
            return True
        coverage = np.bincount(np.arange(self.win_length) % self.hop_length, self.window**2)
        return bool(coverage.min() <= _GAP * coverage.max())

    def with_options(
        self, *, hop_length: int | None = None, center: Center | None = None
    ) -> Framing:
        hop_length = self.hop_length if hop_length is None else hop_length
        center = self.center if center is None else center
        return Framing.of(self.n_fft, hop_length, self.win_length, self.window, center)

    def padded(self, signal: Array) -> Array:
        """The signal whose frames with `center=False` are this framing's."""
        mode: Any = self.pad_mode
        return np.pad(signal, [(0, 0)] * (signal.ndim - 1) + [(self.pad, self.pad_after)], mode)

    def plan(self, dtype: DType) -> FramingPlan:
        module = kernels[dtype]
        plan = self._plans.get(module)
        if plan is None:
            # Whoever analyses with a padding function has applied it already.
            mode = self.pad_mode if isinstance(self.pad_mode, str) else "constant"
            padding = mode if self.center else "none"
            same = self.center == "same"
            plan = module.Framing(self.window, self.n_fft, self.hop_length, padding, same=same)
            self._plans[module] = plan
        return plan


_framings: PlanCache[Framing] = PlanCache(max_bytes=64 << 20, max_count=64)


def padding_of(center: Center, n_fft: int, hop_length: int) -> int:
    """The samples added to a signal in all: half at each end, and an odd one last."""
    if center == "same":
        return n_fft - hop_length
    return n_fft // 2 * 2 if center else 0


def _as_center(center: Any, n_fft: int, hop_length: int) -> Center:
    if isinstance(center, str) and center == "same":
        if hop_length > n_fft:
            raise ValueError(
                f"center='same' pads n_fft - hop_length samples, so hop_length={hop_length} must "
                f"not be more than n_fft={n_fft}"
            )
        return "same"
    try:
        return as_flag("center", center)
    except TypeError:
        raise TypeError(f"center must be True or False, or 'same', but is {center!r}") from None


def _misfit(name: str, shape: tuple[int, ...], problem: str, fits_transposed: bool) -> ValueError:
    message = f"{name} has shape {shape}, so {shape[-2]} bins, {problem}"
    return ValueError(message + (TRANSPOSE_ADVICE if fits_transposed else ""))


TRANSPOSE_ADVICE = "; the spectrogram looks transposed, as the axes are (..., bins, frames)"
