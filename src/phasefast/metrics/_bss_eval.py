"""Distortion, split into what comes from the other sources and what comes from none."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phasefast._runtime.arrays import Array
from phasefast._runtime.scalars import as_axis
from phasefast.metrics._sdr import as_pair, decibels, projection


class Ratios(NamedTuple):
    """Signal to distortion, to interference and to artefacts, in dB."""

    sdr: Array
    sir: Array
    sar: Array


def si_bss_eval(reference: ArrayLike, estimate: ArrayLike, *, source_axis: int = 0) -> Ratios:
    """The scale-invariant SDR, SIR and SAR, in dB (Vincent, Gribonval and Févotte, 2006).

    Each estimate is split into a multiple of its own reference, a combination of all references,
    which is interference, and artefacts. As in BSS Eval, SAR counts interference as signal. SDR is
    `si_sdr`. Estimates are scored in the order given, and a silent one scores `-inf`. A silent
    reference scores NaN, and the others score as they would without it.

    Parameters
    ----------
    reference : (sources, ..., samples)
    estimate : the same, or with leading axes that broadcast to it, such as the mixture
    source_axis : where the sources are, in the arguments and in the results

    Returns
    -------
    The named tuple `(sdr, sir, sar)`, each `(sources, ...)` and float64

    Examples
    --------
    >>> reference = np.array([[1.0, 0, 0], [0, 1, 0]])
    >>> sdr, sir, sar = pf.metrics.si_bss_eval(reference, [[1, 0.1, 0.01], [0.01, 1, 0.1]])
    >>> print(sdr.round(), sir.round(), sar.round())
    [20. 20.] [20. 40.] [40. 20.]
    """
    reference, estimate = np.broadcast_arrays(*as_pair(reference, estimate))
    if reference.ndim < 2:
        raise ValueError(
            f"reference must be (sources, ..., samples), but has shape {reference.shape}; "
            "for one signal, use si_sdr"
        )
    axis = as_axis("source_axis", source_axis, reference.ndim)
    if axis == reference.ndim - 1:
        raise ValueError(f"source_axis is {source_axis}, but the last axis is the samples")
    reference, estimate = np.moveaxis(reference, axis, -2), np.moveaxis(estimate, axis, -2)

    target = projection(estimate, onto=reference)
    distortion, columns = estimate - target, reference.swapaxes(-1, -2)
    # The pseudo-inverse, since references may depend on each other.
    inverse = np.linalg.pinv(reference @ columns, 1e-13, hermitian=True)
    interference = distortion @ columns @ inverse @ reference
    ratios = (
        decibels(target, distortion),
        decibels(target, interference),
        decibels(target + interference, distortion - interference),
    )
    return Ratios(*(np.moveaxis(ratio, -1, axis) for ratio in ratios))
