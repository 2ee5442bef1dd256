"""Which speaker each channel feeds, by FFmpeg's names."""

#: A name for each channel, or none if the file does not say.
type Speakers = tuple[str, ...]

#: Stands for each channel of an ambisonic WAV file.
B_FORMAT = "B-format"
#: The bits of a WAV file's mask. Encoders other than Vorbis's take their channels in this order.
_ORDER = (
    *("FL", "FR", "FC", "LFE", "BL", "BR", "FLC", "FRC", "BC", "SL", "SR"),
    *("TC", "TFL", "TFC", "TFR", "TBL", "TBC", "TBR"),
)
#: The only layouts of Vorbis and Opus, by their number of channels, in Vorbis's order.
OGG = {
    1: ("FC",),
    2: ("FL", "FR"),
    3: ("FL", "FC", "FR"),
    4: ("FL", "FR", "BL", "BR"),
    5: ("FL", "FC", "FR", "BL", "BR"),
    6: ("FL", "FC", "FR", "BL", "BR", "LFE"),
    7: ("FL", "FC", "FR", "SL", "SR", "BC", "LFE"),
    8: ("FL", "FC", "FR", "SL", "SR", "BL", "BR", "LFE"),
}


def of_mask(mask: int) -> Speakers:
    return tuple(name for bit, name in enumerate(_ORDER) if mask >> bit & 1)


def mask_of(speakers: Speakers) -> int:
    return sum(1 << bit for bit, name in enumerate(_ORDER) if name in speakers)


def in_order(speakers: Speakers) -> Speakers:
    """In the mask's order, if a mask can hold them."""
    ordered = of_mask(mask_of(speakers))
    return ordered if len(ordered) == len(speakers) else speakers


def rows(wanted: Speakers, given: Speakers) -> list[int]:
    """Where each wanted speaker's channel is among the given ones."""
    return [given.index(name) for name in wanted]


def are_plain(speakers: Speakers) -> bool:
    """Whether any file with this many channels means the same, with no need to say so."""
    return speakers in ((), ("FC",), ("FL",), ("FL", "FR"))


def describe(speakers: Speakers) -> str:
    return " ".join(dict.fromkeys(speakers)) or "unnamed speakers"
