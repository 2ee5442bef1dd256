"""Framing, the STFT and its inverse, and rotation."""
