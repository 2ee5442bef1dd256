"""Measures of quality."""

from phasefast.metrics._bss_eval import si_bss_eval
from phasefast.metrics._sdr import si_sdr

__all__ = ["si_bss_eval", "si_sdr"]
