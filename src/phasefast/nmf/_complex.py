"""The factorisations that estimate each source's phase together with its magnitude."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from phasefast._core import kernels
from phasefast._runtime.arrays import REAL, Array
from phasefast._runtime.scalars import Callback
from phasefast._runtime.threads import get_num_threads
from phasefast._separation.wiener import AnisotropicSettings
from phasefast._transform.framing import Framing
from phasefast.nmf._factors import OFFSET, Factors, blocks, peak_of, rescale
from phasefast.nmf._fit import Templates


@dataclass
class ComplexFit:
    """Complex ISNMF if there is a `prior`, and otherwise complex NMF."""

    templates: Templates
    framing: Framing
    prior: AnisotropicSettings | None
    weight: float  #: of the sinusoidal model: tau, or sigma
    n_start: int  #: iterations of plain NMF, after which all templates are fixed

    def estimate(self, spectra: Array, n_iter: int, callback: Callback | None, out: Array) -> None:
        """The sources' magnitudes times their phasors, in `(frames, bins)` of a mixture."""
        magnitude = np.abs(spectra, order="C")
        level = peak_of(magnitude)
        magnitude /= level
        mixture = np.empty(spectra.shape, spectra.dtype)
        mixture.real, mixture.imag = spectra.real / level, spectra.imag / level
        factors = self.templates.fit(magnitude.copy(), self.n_start)

        # Real parts, then imaginary parts, so that the kernels have nothing to shuffle.
        phases = np.empty((2, *out.shape), magnitude.dtype)
        is_silent = magnitude < np.finfo(magnitude.dtype).tiny
        phases[0] = (mixture.real + is_silent) / (magnitude + is_silent)
        phases[1] = mixture.imag / (magnitude + is_silent)
        model = self.templates.magnitudes(factors, np.empty_like(phases[0]))
        self._iterate(mixture, factors, phases, self._links(model, magnitude), n_iter, callback)

        self.templates.magnitudes(factors, model)
        model *= level
        np.multiply(model, phases[0], out=out.real)
        np.multiply(model, phases[1], out=out.imag)

    def _links(self, sources: Array, mixture: Array) -> Array:
        """From the magnitudes at the start. Reading them anew would keep changing the cost."""
        if self.prior is None:
            weights = self.weight * mixture**2
        else:
            weights = np.broadcast_to(np.full_like(mixture[0], self.weight), mixture.shape)
        links = np.empty((2, *sources.shape), sources.dtype)
        plan, threads = self.framing.plan(sources.dtype), get_num_threads()
        kernels[sources.dtype].nmf_links(
            plan, sources.swapaxes(1, 2), weights, links.swapaxes(2, 3), threads
        )
        return links

    def _iterate(
        self,
        mixture: Array,
        factors: Factors,
        phases: Array,
        links: Array,
        n_iter: int,
        callback: Callback | None,
    ) -> None:
        module, templates, bins = kernels[mixture.dtype], self.templates, mixture.shape[1]
        kernel: Callable[..., float] = module.nmf_complex_step
        if self.prior is not None:
            kernel = partial(module.nmf_anisotropic_step, self.prior)
        step = partial(kernel, mixture, phases.swapaxes(2, 3), links.swapaxes(2, 3))
        measure, threads = callback is not None, get_num_threads()
        runs = blocks(*mixture.shape)
        scratch = np.empty((len(templates.sources), 2 * runs[0].stop, bins), REAL[mixture.dtype])
        scale = mixture.size if self.prior else float(np.vdot(mixture, mixture).real) or 1
        for i in range(n_iter):
            cost = 0.0
            for block in runs:
                frames = block.stop - block.start
                parts = scratch[:, : 2 * frames]
                templates.split(factors, parts[:, :frames], block)
                cost += step(parts.swapaxes(1, 2), block.start, OFFSET, measure, threads)
                for own, gradient in zip(templates.sources, parts, strict=True):
                    sums = gradient @ factors.templates[own].T
                    activations = factors.activations[block, own]
                    rescale(activations, sums[:frames], sums[frames:], templates.beta)
            if callback:
                callback(i, cost / scale)
