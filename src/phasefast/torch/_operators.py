"""The operators. Each kernel here takes arrays that share their tensors' memory."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from phasefast._core import kernels
from phasefast._runtime.arrays import Array
from phasefast._runtime.layout import (
    contiguous_frames,
    empty_spectrogram,
    signal_rows,
    spectrogram_rows,
)
from phasefast._transform import linear
from phasefast._transform.filterbank import Filterbank
from phasefast._transform.spectrogram import Features
from phasefast.torch import _formulas as formulas
from phasefast.torch._frames import Frames
from phasefast.torch._operator import Operator, gradients_of, with_gradient
from phasefast.torch._tensors import precision_of, source_of, values_of

if TYPE_CHECKING:
    from phasefast._core._baseline import FeaturesPlan, FramingPlan

_FRAMES = "Tensor window, int n_fft, int hop_length, int pad, int pad_after, str pad_mode"

#: The sums that `distances` gives for each signal, and the place of the one that is not symmetric.
_TERMS, _ENERGY = 4, 1


def _like_signal(signal: Tensor, *_: Any) -> Tensor:
    return signal.new_empty(signal.shape)


def _like_spectrogram(spectra: Tensor) -> Tensor:
    return _empty_spectra(spectra, spectra.shape, spectra.dtype)


def _empty_spectra(like: Tensor, shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
    """With each frame contiguous."""
    return like.new_empty((*shape[:-2], shape[-1], shape[-2]), dtype=dtype).mT


def _spectra_of(signal: Tensor, count: int, *frames: Any) -> Tensor:
    dtype = torch.promote_types(signal.dtype, torch.complex64)
    return _empty_spectra(signal, (*signal.shape[:-1], Frames(*frames).bins, count), dtype)


def _signal_of(spectra: Tensor, length: int, *_: Any) -> Tensor:
    return spectra.new_empty((*spectra.shape[:-2], length), dtype=precision_of(spectra))


def _plan(values: Array, frames: tuple[Any, ...]) -> FramingPlan:
    return Frames(*frames).framing().plan(values.dtype)


def _linear_pair(name: str, formula: Callable[..., Tensor], analyses: bool) -> Operator:
    """A map of `linear`, with its adjoint. The one that `analyses` is from signals to spectra."""

    def define(name: str, formula: Callable[..., Tensor], analyses: bool) -> Operator:
        function = getattr(linear, name)
        return Operator(
            f"{name}(Tensor input, SymInt size, {_FRAMES}) -> Tensor",
            kernel=lambda values, size, *frames: function(
                values, Frames(*frames).framing(), size, torch.get_num_threads()
            ),
            formula=formula,
            empty=_spectra_of if analyses else _signal_of,
        )

    def adjoint_formula(values: Tensor, size: int, *frames: Any) -> Tensor:
        zeros = torch.zeros_like((_signal_of if analyses else _spectra_of)(values, size, *frames))
        return gradients_of(formula, values, zeros, values.shape[-1], *frames, [True])[0]

    operator = define(name, formula, analyses)
    operator.adjoint = define(f"{name}_adjoint", adjoint_formula, not analyses)
    operator.adjoint.adjoint = operator
    return operator


stft = _linear_pair("stft", formulas.stft, analyses=True)
istft = _linear_pair("istft", formulas.istft, analyses=False)


def _features(signal: Array, filterbank: Tensor | None, power: float, n_fft: int) -> FeaturesPlan:
    bank = None
    if filterbank is not None:  # to compare its weights can take longer than a short spectrogram
        bank = source_of(filterbank) or Filterbank.of(values_of(filterbank), n_fft)
    return Features(power, bank, None).plan(signal.dtype)


def _spectrogram_shape(
    shape: tuple[int, ...], filterbank: Tensor | None, frames: Frames
) -> tuple[int, ...]:
    size = frames.bins if filterbank is None else filterbank.shape[0]
    return *shape[:-1], size, frames.frame_count(shape[-1])


def _spectrogram(signal: Array, filterbank: Tensor | None, power: float, *frames: Any) -> Array:
    framing = Frames(*frames)
    result = empty_spectrogram(_spectrogram_shape(signal.shape, filterbank, framing), signal.dtype)
    plans = _plan(signal, frames), _features(signal, filterbank, power, framing.n_fft)
    rows = signal_rows(signal), spectrogram_rows(result)
    kernels[signal.dtype].spectrogram(*plans, *rows, torch.get_num_threads())
    return result


def _spectrogram_gradient(
    gradient: Array, signal: Array, filterbank: Tensor | None, power: float, *rest: Any
) -> list[Array]:
    frames, result = Frames(*rest[:-1]), np.empty(signal.shape, signal.dtype)
    plans = _plan(signal, frames), _features(signal, filterbank, power, frames.n_fft)
    rows = signal_rows(signal), spectrogram_rows(gradient), signal_rows(result)
    kernels[signal.dtype].spectrogram_gradient(*plans, *rows, torch.get_num_threads())
    return [result]


spectrogram = with_gradient(
    Operator(
        f"spectrogram(Tensor signal, Tensor? filterbank, float power, {_FRAMES}) -> Tensor",
        kernel=_spectrogram,
        formula=formulas.spectrogram,
        empty=lambda signal, filterbank, _, *frames: _empty_spectra(
            signal, _spectrogram_shape(signal.shape, filterbank, Frames(*frames)), signal.dtype
        ),
    ),
    _spectrogram_gradient,
    [_like_signal],
)


def _project(signal: Array, magnitude: Array, *frames: Any) -> Array:
    result = np.empty(signal.shape, signal.dtype)
    rows = signal_rows(signal), contiguous_frames(magnitude), signal_rows(result)
    kernels[signal.dtype].project(_plan(signal, frames), *rows, torch.get_num_threads())
    return result


def _project_gradients(gradient: Array, signal: Array, magnitude: Array, *rest: Any) -> list[Array]:
    frames, wanted = rest[:-1], rest[-1]
    results = np.empty(signal.shape, signal.dtype), empty_spectrogram(magnitude.shape, signal.dtype)
    kernels[signal.dtype].project_gradients(
        _plan(signal, frames),
        signal_rows(signal),
        contiguous_frames(magnitude),
        signal_rows(gradient),
        signal_rows(results[0]),
        spectrogram_rows(results[1]),
        torch.get_num_threads(),
    )
    return [result for result, is_wanted in zip(results, wanted, strict=True) if is_wanted]


project = with_gradient(
    Operator(
        f"project(Tensor signal, Tensor magnitude, {_FRAMES}) -> Tensor",
        kernel=_project,
        formula=formulas.project,
        empty=_like_signal,
        operands=2,
    ),
    _project_gradients,
    [_like_signal, _like_spectrogram],
)


def _distances(signal: Array, other: Array, floor: float, *frames: Any) -> Array:
    sums = np.empty((*signal.shape[:-1], _TERMS), signal.dtype)
    arguments = signal_rows(signal), signal_rows(other), floor, signal_rows(sums)
    kernels[signal.dtype].distances(_plan(signal, frames), *arguments, torch.get_num_threads())
    return sums


def _distances_gradients(
    gradient: Array, signal: Array, other: Array, floor: float, *rest: Any
) -> list[Array]:
    plan, wanted = _plan(signal, rest[:-1]), rest[-1]

    def of_first(first: Array, second: Array, weights: Array) -> Array:
        result = np.empty(first.shape, first.dtype)
        arguments = signal_rows(first), signal_rows(second), floor, signal_rows(weights)
        kernels[first.dtype].distances_gradient(
            plan, *arguments, signal_rows(result), torch.get_num_threads()
        )
        return result

    symmetric = gradient.copy()
    symmetric[..., _ENERGY] = 0
    roles = (signal, other, gradient), (other, signal, symmetric)
    return [of_first(*role) for role, is_wanted in zip(roles, wanted, strict=True) if is_wanted]


distances = with_gradient(
    Operator(
        f"distances(Tensor signal, Tensor other, float floor, {_FRAMES}) -> Tensor",
        kernel=_distances,
        formula=formulas.distances,
        empty=lambda signal, *_: signal.new_empty((*signal.shape[:-1], _TERMS)),
        operands=2,
    ),
    _distances_gradients,
    [_like_signal, _like_signal],
)
