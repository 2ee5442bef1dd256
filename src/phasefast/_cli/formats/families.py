"""Which module reads and writes the wrapping of each container."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from phasefast._cli.formats import chunks, flac, id3, mp4, ogg
from phasefast._cli.formats.speakers import Speakers
from phasefast._cli.formats.tags import Tags
from phasefast._cli.formats.wrapping import Block, Wrapping


@dataclass(frozen=True)
class Family:
    name: str
    read: Callable[[BinaryIO], Wrapping]
    #: From a file of bare audio, a wrapping and the speakers, into a new file.
    write: Callable[[BinaryIO, Wrapping, Speakers, BinaryIO], None]


FAMILIES = {
    **dict.fromkeys(("WAV", "WAVEX", "RF64"), Family("RIFF", chunks.read, chunks.write)),
    **{name: Family(name, chunks.read, chunks.write) for name in ("AIFF", "CAF", "W64")},
    "FLAC": Family("FLAC", flac.read, flac.write),
    "MP3": Family("MP3", id3.read, id3.write),
    "MP4": Family("MP4", mp4.read, mp4.write),
    "OGG": Family("OGG", ogg.read, ogg.write),
}


def wrapping_of(path: Path, container: str) -> Wrapping:
    if container not in FAMILIES:
        return Wrapping()
    with path.open("rb") as file:
        return FAMILIES[container].read(file)


def translated(tags: Tags, speakers: Speakers, family: str) -> Wrapping:
    """Another family's tags, where the encoder's own way to write them would hold less."""
    blocks: tuple[Block, ...] = ()
    if family == "FLAC":
        blocks = flac.of_tags(tags, speakers)
    elif family == "OGG":
        blocks = ogg.of_tags(tags)
    elif tags and family in ("MP3", "RIFF", "AIFF"):
        from phasefast._cli.formats.ffmpeg_tags import id3_tag

        blocks = (
            Block(id3_tag(tags)) if family == "MP3" else chunks.of_id3(family, id3_tag(tags)),
        )
    return Wrapping(family, blocks)
