"""Sources from a mixture and a model."""

from functools import partial
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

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
    as_number,
)
from phasefast._separation.problem import Problem
from phasefast._separation.registry import SEPARATORS, Separator
from phasefast._separation.wiener import (
    AnisotropicSettings,
    wiener,
)
from phasefast._transform.framing import Framing, FramingOptions
from phasefast._transform.stft import stft
from phasefast.nmf._complex import ComplexFit
from phasefast.nmf._decompose import MAX_COMPONENTS
from phasefast.nmf._estimator import check_bins
from phasefast.nmf._fit import Templates
from phasefast.nmf._learn import counting_from
from phasefast.nmf._model import N_ITER, Model, checked_framing

#: For each method, the options that only it takes.
_OPTIONS = {"nmf": ("then",), "complex": ("sigma",), "complex-is": ("kappa", "tau")}

#: The names that `separate` takes for `method` and for `then`.
METHODS = tuple(_OPTIONS)
PHASE_METHODS = tuple(SEPARATORS)

THEN, SIGMA, KAPPA, TAU, N_COMPLEX_ITER = "consistent_wiener", 0.01, 0.5, 1.0, 100

#: Beyond these the phases are rigid already, and float32 would overflow.
_MAX_WEIGHT, _MAX_KAPPA = 1e6, 100


def separate(
    mixture: ArrayLike,
    model: Model,
    method: str = "nmf",
    *,
    sample_rate: float,
    n_iter: int | None = None,
    then: str | Separator | None = None,
    sigma: float | None = None,
    kappa: float | None = None,
    tau: float | None = None,
    residual: bool = False,
    residual_components: int = 10,
    rng: Seed = None,
    callback: Callback | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """Separates a mixture into the sources of a model.

    Parameters
    ----------
    mixture : a waveform, `(..., samples)`, or a complex STFT with the model's framing. Leading axes
        are solved independently.
    model : from `learn` or `load`
    method : "nmf" fits the magnitudes and `then` finds the phases. "complex" (phase-constrained
        complex NMF) and "complex-is" (complex ISNMF) start from plain NMF, and fit both together.
    sample_rate : the mixture's, which must be the model's
    n_iter : the method's iterations; by default 50 for "nmf", and 100 for the others
    then : for "nmf", a function like `wiener` or the name of one; by default
        "consistent_wiener", which scored best of all methods on music
    sigma : for "complex", the weight of the sinusoidal model; by default 0.01
    kappa, tau : for "complex-is", the concentration of each phase around its location, and that of
        each location around the sinusoidal model; by default 0.5 and 1. `kappa=0` is ISNMF.
    residual : add a last source that has no example. Its dictionary is learned from the mixture.
    residual_components, rng : the size of that dictionary, and for its start
    callback : gets `(iteration, loss)` in each of the `n_iter` iterations. The count runs on from
        one channel to the next, and within a channel the loss never rises.
    **framing : need not be given, and must be the model's

    Returns
    -------
    `(sources, ..., samples)`, or STFTs for an STFT. They sum to the mixture, unless `then` is
    `pu_iter`.

    Examples
    --------
    >>> tones = np.sin(np.outer([0.3, 1.1], np.arange(4000)))
    >>> model = pf.nmf.learn(tones, sample_rate=8000, n_components=2, n_fft=256, rng=0)
    >>> low, high = pf.nmf.separate(tones.sum(0), model, sample_rate=8000)
    >>> bool(pf.metrics.si_sdr(tones[0], low) > 30)
    True
    """
    if not isinstance(model, Model):
        kind = type(model).__name__
        raise TypeError(f"model must be a Model, from pf.nmf.learn or pf.nmf.load, but is a {kind}")
    _check_options(method, then=then, sigma=sigma, kappa=kappa, tau=tau)
    checked, callback = checked_framing(model, sample_rate, framing), as_callback(callback)
    default = N_ITER if method == "nmf" else N_COMPLEX_ITER
    n_iter = default if n_iter is None else as_integer("n_iter", n_iter, 0)
    unknown = as_integer("residual_components", residual_components, 1, MAX_COMPONENTS)
    unknown *= as_flag("residual", residual)
    if model.n_sources == 1 and not unknown:
        raise ValueError(
            "model has one source, which would be the mixture itself; pass residual=True to get "
            "that source and, as a second one, all that it leaves"
        )
    mixture = as_inexact("mixture", mixture)
    spectra = _spectra_of(mixture, model, checked)
    real = REAL[spectra.dtype]
    beta = {"nmf": model.beta, "complex": model.beta or 1, "complex-is": 0}[method]
    templates = Templates(model.dictionaries, beta, real, unknown, as_generator(rng))

    fit: Templates | ComplexFit
    finish: Separator
    if method == "nmf":
        fit, finish = templates, _as_separator(THEN if then is None else then)
    elif method == "complex":
        sigma = as_number("sigma", SIGMA if sigma is None else sigma, 0, _MAX_WEIGHT)
        fit, finish = ComplexFit(templates, checked, None, sigma, N_ITER), wiener
    else:
        kappa = as_number("kappa", KAPPA if kappa is None else kappa, 0, _MAX_KAPPA)
        tau = as_number("tau", TAU if tau is None else tau, 0, _MAX_WEIGHT)
        prior = AnisotropicSettings.of(kappa)
        fit = ComplexFit(templates, checked, prior, tau, N_ITER)
        finish = partial(_posterior_means, prior)

    shape = (len(templates.sources), *spectra.shape)
    estimates = np.empty(shape, real if method == "nmf" else spectra.dtype)
    for i, row in enumerate(np.ndindex(spectra.shape[:-2])):
        report = counting_from(i * n_iter, callback)
        fit.estimate(spectra[row], n_iter, report, estimates[(slice(None), *row)])
    del spectra
    return finish(mixture, estimates.swapaxes(-1, -2), **model.framing)


def _posterior_means(
    prior: AnisotropicSettings, mixture: Array, estimates: Array, **framing: Unpack[FramingOptions]
) -> Array:
    """Complex ISNMF's last E step. A source's mean is only a share of its estimate."""
    if prior.mean < 1e-6:  # too little to carry the variances
        return wiener(mixture, np.abs(estimates), **framing)
    estimates *= prior.mean
    problem = Problem.of(mixture, estimates, False, 0, framing)
    return problem.process("anisotropic_wiener", prior, any_scale=True)


def _check_options(method: str, **options: object) -> None:
    as_choice("method", method, METHODS)
    for owner, names in _OPTIONS.items():
        for name in names:
            if owner != method and options[name] is not None:
                raise ValueError(f"{name} is for method={owner!r}, but method is {method!r}")


def _as_separator(then: str | Separator) -> Separator:
    if callable(then):
        return then
    return SEPARATORS[as_choice("then", then, SEPARATORS)]


def _spectra_of(mixture: Array, model: Model, framing: Framing) -> Array:
    """`(..., frames, bins)`, with room for estimates that the separators will accept."""
    growth = 256 * framing.growth * (model.n_sources + 2)
    if mixture.dtype.kind == "c":
        check_bins("mixture", mixture.shape, framing.n_fft)
        check_values("mixture", as_spectrogram("mixture", mixture), growth=growth)
        return mixture.swapaxes(-1, -2)
    framing.check_signal("mixture", as_waveform("mixture", mixture).shape[-1])
    check_values("mixture", mixture, growth=growth * framing.n_fft)
    return stft(mixture, **model.framing).swapaxes(-1, -2)
