"""Sources from a mixture and a model."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

import phasefast
from phasefast._runtime.arrays import (
    REAL,
    Array,
    as_inexact,
    as_spectrogram,
    as_waveform,
    check_values,
)
from phasefast._runtime.scalars import (
    Callback,
    Seed,
    as_callback,
    as_choice,
    as_flag,
    as_generator,
    as_integer,
)
from phasefast._transform.framing import FramingOptions
from phasefast._transform.stft import stft
from phasefast.nmf._decompose import MAX_COMPONENTS
from phasefast.nmf._estimator import check_bins
from phasefast.nmf._fit import Templates
from phasefast.nmf._model import N_ITER, Model, counting_from

if TYPE_CHECKING:
    from typing_extensions import Unpack

METHODS = ("nmf",)
PHASE_METHODS = ("misi", "online_misi")


def separate(
    mixture: ArrayLike,
    model: Model,
    method: str = "nmf",
    *,
    sample_rate: float | None = None,
    n_iter: int | None = None,
    then: str | Callable[..., Array] | None = None,
    residual: bool = False,
    residual_components: int = 10,
    rng: Seed = None,
    callback: Callback | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """Separates a mixture into the sources of a model: `(sources, ..., samples)`."""
    if not isinstance(model, Model):
        raise TypeError(
            f"model must be a Model, from pf.nmf.learn or pf.nmf.load, but is {type(model).__name__}"
        )
    as_choice("method", method, METHODS)
    frames = model.check(sample_rate, framing)
    n_iter = N_ITER if n_iter is None else as_integer("n_iter", n_iter, 0)
    if not callable(then):
        then = getattr(phasefast, as_choice("then", then or "misi", PHASE_METHODS))
    unknown = as_integer("residual_components", residual_components, 1, MAX_COMPONENTS)
    unknown *= as_flag("residual", residual)
    if model.n_sources == 1 and not unknown:
        raise ValueError(
            "model has one source, which would be the mixture itself; pass residual=True to get "
            "that source and, as a second one, all that it leaves"
        )
    callback = as_callback(callback)
    mixture = as_inexact("mixture", mixture)
    check_values("mixture", mixture, growth=64.0 * frames.n_fft**2 * (model.n_sources + 2))
    if mixture.dtype.kind == "c":
        check_bins("mixture", mixture.shape, frames.n_fft)
        spectra = as_spectrogram("mixture", mixture).swapaxes(-1, -2)
    else:
        frames.check_signal("mixture", as_waveform("mixture", mixture).shape[-1])
        spectra = stft(mixture, **model.framing).swapaxes(-1, -2)
    real = REAL[mixture.dtype]
    templates = Templates(model.dictionaries, model.beta, real, unknown, as_generator(rng))
    found = np.empty((len(templates.sources), *spectra.shape), real)
    for i, row in enumerate(np.ndindex(spectra.shape[:-2])):
        report = counting_from(i * n_iter, callback)
        templates.estimate(spectra[row], n_iter, report, found[(slice(None), *row)])
    return then(mixture, found.swapaxes(-1, -2), **model.framing)
