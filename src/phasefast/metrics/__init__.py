"""Measures of quality."""

from phasefast.metrics._sdr import si_sdr

__all__ = ["si_sdr"]
