"""The one call shape of the separators: a mixture and its sources' magnitudes, checked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phasefast._core import kernels
from phasefast._runtime.arrays import (
    REAL,
    Array,
    DType,
    as_array,
    as_inexact,
    as_spectrogram,
    as_waveform,
    broadcast,
    check_values,
)
from phasefast._runtime.cache import PlanCache
from phasefast._runtime.layout import (
    contiguous_frames,
    empty_spectrogram,
    signal_rows,
    spectrogram_rows,
)
from phasefast._runtime.limits import MAX_SOURCES, check_memory
from phasefast._runtime.scalars import Callback, as_axis, as_flag
from phasefast._runtime.threads import get_num_threads
from phasefast._separation.scale import check_scale
from phasefast._separation.shapes import check_fits_stft, check_fits_waveform
from phasefast._transform.framing import Framing, FramingOptions

if TYPE_CHECKING:
    from phasefast._core._baseline import MethodPlan, ProblemPlan

#: `(sources, ..., bins, frames)`, or a list of spectrograms.
type Magnitudes = ArrayLike | Sequence[ArrayLike]


class Sources(NamedTuple):
    """What the kernel of every frame-by-frame separator reads, beside its own settings."""

    n_sources: int
    residual: bool


@dataclass
class Problem:
    """A separation in one precision, whose framing pads with zeros or not at all."""

    mixture: Array
    given: list[Array]  #: magnitudes, or complex estimates
    residual: bool
    framing: Framing
    source_axis: int
    unpadded: slice | None  #: where the caller's samples lie, if the mixture has been padded

    @staticmethod
    def of(
        mixture: ArrayLike,
        magnitudes: Magnitudes,
        residual: bool,
        source_axis: int,
        options: FramingOptions,
    ) -> Problem:
        mixture = as_inexact("mixture", mixture)
        is_stft = mixture.dtype.kind == "c"
        mixture = (as_spectrogram if is_stft else as_waveform)("mixture", mixture)
        given, source_axis = _as_sources(magnitudes, source_axis)
        residual = as_flag("residual", residual)
        shape = given[0].shape
        if is_stft:
            check_fits_stft(mixture.shape, shape, len(given))
        framing = Framing.of_spectrogram("magnitudes", shape, options)
        if not is_stft:
            check_fits_waveform(mixture.shape, shape, len(given), framing, options)
        if len(given) == 1 and not residual:
            raise ValueError(
                "magnitudes holds one source, which would be the mixture itself; pass "
                "residual=True to get that source and, as a second one, all that it leaves"
            )
        framing.check_invertible()
        copied = sum(source.nbytes for source in given if source.strides[-2] != source.itemsize)
        check_memory("the sources", (len(given) + residual) * mixture.nbytes + copied)

        if len({REAL[array.dtype] for array in (mixture, *given)}) > 1:
            mixture, *given = (
                array.astype(np.promote_types(array.dtype, np.float64), copy=False)
                for array in (mixture, *given)
            )
        growth = 16 * framing.growth * (len(given) + 1)
        check_values("mixture", mixture, growth=growth)
        for j, source in enumerate(given):
            is_real = source.dtype.kind == "f"
            check_values(f"magnitudes[{j}]", source, growth=growth, magnitude=is_real)

        unpadded = None
        if framing.pad_mode != "constant":
            if not is_stft:
                unpadded = slice(framing.pad, framing.pad + mixture.shape[-1])
                mixture = framing.padded(mixture)
            framing = framing.with_options(center=False)
        return Problem(mixture, given, residual, framing, source_axis, unpadded)

    @property
    def is_stft(self) -> bool:
        return bool(self.mixture.dtype.kind == "c")

    @property
    def is_settled(self) -> bool:
        """Complex estimates and their residual sum to the mixture, and leave nothing to find."""
        return self.residual and self.given[0].dtype.kind == "c"

    @property
    def frames(self) -> int:
        return int(self.given[0].shape[-1])

    @property
    def shape(self) -> tuple[int, ...]:
        """`(sources, ..., bins, frames)`, the residual included."""
        return (len(self.given) + self.residual, *self.given[0].shape)

    def as_onsets(self, onsets: ArrayLike | None) -> Array | None:
        """`(sources, ..., frames)`, boolean."""
        if onsets is None:
            return None
        onsets = as_array("onsets", onsets)
        if onsets.dtype != bool:
            raise TypeError(
                f"onsets must be a boolean mask over the frames, but has dtype {onsets.dtype}; "
                "for frame numbers, pass np.isin(np.arange(frames), onsets)"
            )
        return self.for_each_source("onsets", onsets, (self.frames,), "frames")

    def for_each_source(self, name: str, array: Array, last: tuple[int, ...], axes: str) -> Array:
        """Broadcasts an array that has its sources where the caller's magnitudes have them."""
        count, *leading = self.shape[:-2]
        leading.insert(self.source_axis, count)
        meaning = "(sources, ...," if self.source_axis == 0 else "(..., sources, ...,"
        meaning += f" {axes}){' with the residual source' if self.residual else ''}"
        return np.moveaxis(broadcast(name, array, (*leading, *last), meaning), self.source_axis, 0)

    def solve(self, method: Callable[[ProblemPlan], None], *, any_scale: bool = False) -> Array:
        """Has a kernel fill the sources. One of `any_scale` needs only the magnitudes' ratios."""
        dtype = self.mixture.dtype
        shape = (len(self.given) + self.residual, *self.mixture.shape)
        as_rows: Callable[[Array], Array]
        if self.is_stft:
            sources = empty_spectrogram(shape, dtype)
            mixture, as_rows = contiguous_frames(self.mixture), spectrogram_rows
        else:
            sources = np.empty(shape, dtype)
            mixture, as_rows = signal_rows(self.mixture), signal_rows
        given = [contiguous_frames(source) for source in self.given]
        outputs = [as_rows(sources[j]) for j in range(len(sources))]
        plan = self.framing.plan(dtype)
        separation = kernels[dtype].Problem(plan, mixture, given, outputs)
        if not any_scale:
            check_scale(separation, len(mixture) * self.frames, self.framing, self.residual)
        method(separation)
        return self.deliver(sources)

    def process(
        self,
        name: str,
        settings: tuple[Any, ...],
        marks: Sequence[Array] = (),
        phases: Sequence[Array] = (),
        callback: Callback | None = None,
        *,
        any_scale: bool = False,
    ) -> Array:
        """Solves it frame by frame, by the method in src/cpp/methods/`name`.cpp."""
        method = _method(
            name, self.framing, self.mixture.dtype, len(self.given), self.residual, settings
        )
        threads = get_num_threads()
        return self.solve(
            lambda plan: plan.process(method, marks, phases, callback, threads), any_scale=any_scale
        )

    def solve_bin_by_bin(self, method: Callable[[ProblemPlan], None]) -> Array:
        """The same at any scale, for a kernel in which no bin depends on its place or on another.

        STFTs in C order then need no transposing: any run of their bins can pass for a frame.
        """
        arrays = self.mixture, *self.given
        if not (self.is_stft and all(array.flags.c_contiguous for array in arrays)):
            return self.solve(method, any_scale=True)
        *leading, bins, frames = self.mixture.shape
        mixture, *given = (a.reshape(*leading, frames, bins).swapaxes(-1, -2) for a in arrays)
        runs = replace(self, mixture=mixture, given=given).solve(method, any_scale=True)
        return runs.swapaxes(-1, -2).reshape(runs.shape)

    def deliver(self, sources: Array) -> Array:
        """Undoes the padding, and puts the sources on the caller's axis."""
        if self.unpadded:
            sources = np.ascontiguousarray(sources[..., self.unpadded])
        return np.moveaxis(sources, 0, self.source_axis) if self.source_axis else sources


class _KeptMethod(NamedTuple):
    method: MethodPlan
    nbytes: int  #: of the framing, which it keeps alive


_methods: PlanCache[_KeptMethod] = PlanCache(max_bytes=16 << 20, max_count=16)


def _method(
    name: str, framing: Framing, dtype: DType, given: int, residual: bool, settings: tuple[Any, ...]
) -> MethodPlan:
    """Making one would take a tenth of a short call."""
    key = name, framing.plan(dtype), given, residual, settings
    if (kept := _methods.get(key)) is None:
        method = kernels[dtype].Method(name, key[1], 1, (Sources(given, residual), settings))
        check_memory("the frames that are held", method.nbytes)
        kept = _methods.add(key, _KeptMethod(method, framing.nbytes))
    return kept.method


def onset_rows(onsets: Array | None) -> list[Array]:
    """As the kernels take them."""
    return [] if onsets is None else [signal_rows(marks) for marks in onsets]


def _as_sources(magnitudes: Any, source_axis: int) -> tuple[list[Array], int]:
    """A spectrogram for each source, and the axis, from 0, that they were on."""
    if isinstance(magnitudes, (list, tuple)) and source_axis == 0:
        _check_count(len(magnitudes))
        given = [as_spectrogram(f"magnitudes[{j}]", v) for j, v in enumerate(magnitudes)]
    else:
        stacked = as_spectrogram("magnitudes", magnitudes)
        if stacked.ndim == 2:
            stacked = stacked[None]  # one source, as a denoiser gives it
        source_axis = as_axis("source_axis", source_axis, stacked.ndim)
        if source_axis >= stacked.ndim - 2:
            raise ValueError(
                f"source_axis is axis {source_axis} of magnitudes, which has shape "
                f"{stacked.shape}, but the last two axes are bins and frames"
            )
        stacked = np.moveaxis(stacked, source_axis, 0) if source_axis else stacked
        _check_count(len(stacked))
        given = [stacked[j] for j in range(len(stacked))]
    for j, source in enumerate(given):
        if source.shape != given[0].shape:
            raise ValueError(
                f"magnitudes[{j}] has shape {source.shape}, but magnitudes[0] has "
                f"{given[0].shape}; all sources must have one shape"
            )
        if source.dtype.kind != given[0].dtype.kind:
            raise TypeError(
                f"magnitudes[{j}] is {source.dtype}, but magnitudes[0] is {given[0].dtype}; "
                "pass all as magnitudes or all as complex estimates"
            )
    return given, source_axis


def _check_count(sources: int) -> None:
    if not sources:
        raise ValueError("magnitudes is empty; pass a spectrogram for each source")
    if sources > MAX_SOURCES:
        raise ValueError(
            f"magnitudes holds {sources} sources, but must hold at most {MAX_SOURCES}; its axes "
            "are (sources, ..., bins, frames)"
        )
