"""The checks of a linear magnitude that is to be inverted, which know a mel when they refuse it."""

from phasefast._runtime.arrays import Array, check_values
from phasefast._transform.framing import Framing, FramingOptions
from phasefast._transform.lengths import iteration_framing

#: Few mel spectrograms have more bands.
_MOST_BANDS = 512


def magnitude_framing(
    name: str, shape: tuple[int, ...], options: FramingOptions, length: int | None
) -> tuple[Framing, int]:
    """As `iteration_framing`."""
    try:
        return iteration_framing(name, shape, options, length)
    except ValueError as error:
        if not _may_be_mel(shape, options.get("n_fft")):
            raise
        raise ValueError(f"{error}; if it is a mel spectrogram, use mel_to_audio") from None


def check_magnitudes(name: str, magnitudes: Array, growth: float) -> None:
    """As `check_values`."""
    try:
        check_values(name, magnitudes, growth=growth, magnitude=True)
    except ValueError as error:
        if not magnitudes.min() < 0:
            raise
        raise ValueError(
            f"{error}; if it comes from a mel spectrogram, as by a pseudo-inverse, give that to "
            "mel_to_audio instead"
        ) from None


def _may_be_mel(shape: tuple[int, ...], n_fft: int | None) -> bool:
    """The usual counts of bands are even, and those of bins are odd."""
    rows, frames = shape[-2:]
    if n_fft is None:
        return rows <= _MOST_BANDS and rows % 2 == 0
    return rows <= _MOST_BANDS and rows < n_fft // 2 + 1 != frames
