"""The steps of `phasefast.nmf` between its matrix products, with the kernels' own arguments."""

from __future__ import annotations

import numpy as np

from phasefast._runtime.arrays import Array


def nmf_rescale(factor: Array, descent: Array, ascent: Array, root: bool, floor: float) -> None:
    """Multiplies by the ratio of the gradient's parts. Zero stays, as does what has no gradient."""
    step = np.divide(descent, ascent, out=np.ones_like(factor), where=ascent > 0)
    np.copyto(
        factor, np.maximum(factor * (np.sqrt(step) if root else step), floor), where=factor > 0
    )


def nmf_split_gradient(target: Array, parts: Array, offset: float) -> None:
    """The first rows of `parts` hold the model. With twice the rows, it is Itakura-Saito."""
    frames = len(target)
    inverse = 1 / (parts[:frames] + offset)
    parts[:frames] = target * inverse
    if len(parts) > frames:
        parts[:frames] *= inverse
        parts[frames:] = inverse
