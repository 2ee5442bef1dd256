"""Which module reads and writes the wrapping of each container."""

import base64
import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from phasefast._cli.formats import chunks, flac, id3, ogg, speakers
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
    "OGG": Family("OGG", ogg.read, ogg.write),
}


def wrapping_of(path: Path, container: str) -> Wrapping:
    if container not in FAMILIES:
        return Wrapping()
    with path.open("rb") as file:
        return FAMILIES[container].read(file)


def translated(tags: Tags, layout: Speakers, family: str) -> Wrapping:
    """Another family's tags, as FFmpeg writes them. libsndfile knows only a few, and no covers."""
    if family == "FLAC" and not speakers.are_plain(layout):
        tags = tags.with_text({flac.SPEAKERS_TAG: f"0x{speakers.mask_of(layout):04X}"})
    if not tags or family not in ("AIFF", "FLAC", "MP3", "OGG", "RIFF"):
        return Wrapping(family)
    from phasefast._cli.formats.ffmpeg_tags import empty_flac, id3_tag

    if family == "FLAC":
        return flac.read(io.BytesIO(empty_flac(tags)))
    if family == "OGG":  # it has FLAC's comment, and takes FLAC's picture as a tag
        for picture in flac.bodies(empty_flac(tags), flac.PICTURE)[:1]:
            tags = tags.with_text({"METADATA_BLOCK_PICTURE": base64.b64encode(picture).decode()})
        return Wrapping(family, tuple(map(Block, flac.bodies(empty_flac(tags), flac.COMMENT))))
    tag = id3_tag(tags)
    return Wrapping(family, (Block(tag) if family == "MP3" else chunks.of_id3(family, tag),))
