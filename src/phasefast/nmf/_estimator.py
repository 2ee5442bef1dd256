"""A model as the estimator of a stream."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from phasefast._runtime.arrays import FLOAT32, FLOAT64, REAL, Array, as_inexact, check_values
from phasefast.nmf._fit import Templates


class Estimator:
    """Made by `Model.estimator`. It keeps nothing between calls, so streams may share one."""

    def __init__(self, dictionaries: Sequence[Array], beta: int, n_fft: int, n_iter: int) -> None:
        self._templates = {real: Templates(dictionaries, beta, real) for real in (FLOAT32, FLOAT64)}
        self._n_fft, self._n_iter = n_fft, n_iter

    def __call__(self, frames: ArrayLike) -> Array:
        """From `(..., bins, frames)`, complex or magnitudes, to `(sources, ..., bins, frames)`."""
        frames = as_inexact("frames", frames)
        check_bins("frames", frames.shape, self._n_fft)
        is_real = frames.dtype.kind == "f"
        check_values("frames", frames, growth=16 * self._n_fft, magnitude=is_real)
        spectra, real = frames.swapaxes(-1, -2), REAL[frames.dtype]
        templates = self._templates[real]
        magnitudes = np.empty((len(templates.sources), *spectra.shape), real)
        for row in np.ndindex(spectra.shape[:-2]) if spectra.size else ():
            templates.estimate(spectra[row], self._n_iter, None, magnitudes[(slice(None), *row)])
        return magnitudes.swapaxes(-1, -2)


def check_bins(name: str, shape: tuple[int, ...], n_fft: int) -> None:
    bins = n_fft // 2 + 1
    if shape[-2:-1] != (bins,):
        advice = "it looks transposed" if shape[-1:] == (bins,) else "frame with **model.framing"
        raise ValueError(
            f"{name} has shape {shape}, but must be (..., {bins}, frames), as the model was "
            f"learned with n_fft={n_fft}; {advice}"
        )
