"""Whether magnitudes fit their mixture, and if not, the likeliest reason."""

from phasefast._transform.framing import (
    TRANSPOSE_ADVICE,
    Center,
    Framing,
    FramingOptions,
    padding_of,
)
from phasefast._transform.lengths import fits_transposed


def _shapes(mixture: tuple[int, ...], source: tuple[int, ...], count: int) -> str:
    return f"mixture has shape {mixture} and magnitudes {(count, *source)}"


def _check_leading_axes(
    leading: tuple[int, ...], mixture: tuple[int, ...], source: tuple[int, ...], count: int
) -> None:
    if source[:-2] != leading:
        axes = ", ".join(["sources", *map(str, leading), "bins", "frames"])
        advice = "; if the batch comes first, pass source_axis=" if count in leading[:1] else ""
        raise ValueError(
            f"{_shapes(mixture, source, count)}, but magnitudes must be ({axes}){advice}"
        )


def check_fits_stft(mixture: tuple[int, ...], source: tuple[int, ...], count: int) -> None:
    _check_leading_axes(mixture[:-2], mixture, source, count)
    if source != mixture:
        advice = TRANSPOSE_ADVICE if source[-2:] == mixture[:-3:-1] else ""
        raise ValueError(
            f"{_shapes(mixture, source, count)}, but a complex mixture is an STFT, and must have "
            f"the same n_fft and hop_length as each source{advice}"
        )


def check_fits_waveform(
    mixture: tuple[int, ...],
    source: tuple[int, ...],
    count: int,
    framing: Framing,
    options: FramingOptions,
) -> None:
    _check_leading_axes(mixture[:-1], mixture, source, count)
    length, frames = mixture[-1], source[-1]
    if framing.frame_count(length) != frames:
        raise ValueError(
            f"magnitudes has {frames} frames, but a mixture of {length} samples gives "
            f"{max(framing.frame_count(length), 0)} with hop_length={framing.hop_length} "
            f"({_shapes(mixture, source, count)})"
            f"{_framing_that_fits(length, source, framing, options)}"
        )
    framing.check_signal("mixture", length)


def _framing_that_fits(
    length: int, source: tuple[int, ...], framing: Framing, options: FramingOptions
) -> str:
    """Advice on the likeliest reason why a spectrogram has other frames than its signal."""
    frames = source[-1]
    n_fft, hop_length, center = framing.n_fft, framing.hop_length, framing.center

    def fits(n_fft: int, center: Center) -> bool:
        return 1 + (length + padding_of(center, n_fft, hop_length) - n_fft) // hop_length == frames

    if fits_transposed(source, length, center, options):
        return TRANSPOSE_ADVICE
    if options.get("n_fft") is None and fits(n_fft + 1, center):
        return f"; was it computed with n_fft={n_fft + 1}? An odd size must be given"
    centers: tuple[Center, ...] = True, False, "same"
    for other in centers:
        if fits(n_fft, other):
            return f"; was it computed with center={other!r}?"
    # The hops that give this many frames; the one with the most factors of 2 is the likeliest.
    span, hops = length + padding_of(center, n_fft, 0) - n_fft, frames - (center != "same")
    shortest, longest = span // (hops + 1) + 1, span // max(hops, 1)
    if not 1 <= shortest <= longest:
        return "; was it computed from another signal?"
    low_bits = ((shortest - 1) ^ longest).bit_length() - 1
    return f"; was it computed with hop_length={longest >> low_bits << low_bits}?"
