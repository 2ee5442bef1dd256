"""Measures of quality."""

from phasefast.metrics._bss_eval import si_bss_eval
from phasefast.metrics._rotation import rotation_invariant_sdr
from phasefast.metrics._sdr import si_sdr
from phasefast.metrics._spectral import inconsistency, spectral_convergence

__all__ = [
    "inconsistency",
    "rotation_invariant_sdr",
    "si_bss_eval",
    "si_sdr",
    "spectral_convergence",
]
