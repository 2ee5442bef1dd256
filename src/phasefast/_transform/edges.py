"""When the ends of an inverse STFT are damped. The kernels have the same constants."""

#: Under this share of the greatest coverage, a sample at either end is damped.
WEAK_FOR_TRANSFORMS, WEAK_FOR_SOURCES = 0.01, 0.15
#: A relative mismatch up to this is put down to rounding.
ROUNDING = 1e-5
