"""Measures of quality."""

from phasefast.metrics._sdr import si_sdr
from phasefast.metrics._spectral import inconsistency, spectral_convergence

__all__ = ["inconsistency", "si_sdr", "spectral_convergence"]
