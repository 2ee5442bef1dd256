"""Separation from an example of each source, by non-negative matrix factorisation."""

# Inside this package spectra are `(frames, bins)`, so a factorisation is `activations @ templates`.

from phasefast.nmf._decompose import decompose
from phasefast.nmf._learn import learn
from phasefast.nmf._model import Model, load
from phasefast.nmf._separate import METHODS, PHASE_METHODS, separate

__all__ = ["METHODS", "PHASE_METHODS", "Model", "decompose", "learn", "load", "separate"]
