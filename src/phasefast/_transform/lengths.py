"""The length of the signal that a spectrogram is to become, and whether it fits the frames."""

from phasefast._runtime.scalars import as_integer
from phasefast._transform.framing import (
    TRANSPOSE_ADVICE,
    Center,
    Framing,
    FramingOptions,
    padding_of,
)


def inverse_framing(
    name: str, shape: tuple[int, ...], options: FramingOptions, length: int | None
) -> tuple[Framing, int]:
    """The framing and the length of the signal that a spectrogram of this shape is to become."""
    framing = Framing.of_spectrogram(name, shape, options)
    frames = shape[-1]
    if length is None:
        length, misfits = framing.shortest_length(frames), False
    else:
        length = as_integer("length", length, 0)
        misfits = framing.frame_count(length) != frames
        # With a few frames, the counts could agree by chance.
        if misfits and frames > 8 and fits_transposed(shape, length, framing.center, options):
            raise ValueError(
                f"{name} has shape {shape}, so {frames} frames, but length={length} "
                f"takes {framing.frame_count(length)}{TRANSPOSE_ADVICE}"
            )
    if frames > 1:
        looks_transposed = framing.n_fft < framing.hop_length < 2 * (frames - 1)
        framing.check_invertible(TRANSPOSE_ADVICE if looks_transposed else "")
        if misfits:
            check_reach(name, frames, framing, length)
    elif framing.hop_length > framing.win_length:
        if framing.center == "same":  # the hop says where even one frame lies
            framing.check_invertible()
        framing = framing.with_options(hop_length=framing.win_length)  # one frame has no hop
    return framing, length


def iteration_framing(
    name: str, shape: tuple[int, ...], options: FramingOptions, length: int | None
) -> tuple[Framing, int]:
    """As `inverse_framing`, for a signal that is to be analysed into the same frames again."""
    framing, length = inverse_framing(name, shape, options, length)
    if callable(framing.pad_mode):
        raise ValueError("pad_mode must be the name of a mode here, but is a function")
    frames = shape[-1]
    if frames > 1 and framing.frame_count(length) != frames:
        raise _other_frames(name, frames, framing, length)
    return framing, length


def check_reach(name: str, frames: int, framing: Framing, length: int) -> None:
    """Refuse a length that needs more frames, and would end in zeros for want of them.

    A shorter one cuts the signal. One frame has no hop, so it may come from any length.
    """
    if 1 < frames < framing.frame_count(length):
        last_start = (frames - 1) * framing.hop_length - framing.pad
        if length > last_start + framing.lead + framing.win_length:
            raise _other_frames(name, frames, framing, length)


def _other_frames(name: str, frames: int, framing: Framing, length: int) -> ValueError:
    shortest = framing.shortest_length(frames)
    return ValueError(
        f"length={length} gives {framing.frame_count(length)} frames with hop_length="
        f"{framing.hop_length}, but {name} has {frames}; use a length from {shortest} to "
        f"{shortest + framing.hop_length - 1}, or the hop_length that it was computed with"
    )


def fits_transposed(
    shape: tuple[int, ...], length: int, center: Center, options: FramingOptions
) -> bool:
    """Whether a signal of `length` samples has this spectrogram, were its last axes swapped."""
    frames, bins = shape[-2:]
    n_fft = 2 * (bins - 1)
    hop_length = options.get("hop_length") or max(n_fft // 4, 1)
    covered = length + padding_of(center, n_fft, hop_length) - n_fft
    return options.get("n_fft") is None and 1 + covered // hop_length == frames
