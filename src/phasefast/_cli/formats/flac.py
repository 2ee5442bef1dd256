"""FLAC files, whose audio follows a row of metadata blocks."""

import io
from collections.abc import Iterator
from typing import BinaryIO

from phasefast._cli.formats import id3
from phasefast._cli.formats.speakers import Speakers
from phasefast._cli.formats.wrapping import Block, Wrapping, copy, read_at, size_of

SPEAKERS_TAG = "WAVEFORMATEXTENSIBLE_CHANNEL_MASK"
_MAGIC = b"fLaC"
_STREAM_INFO, _PADDING, _APPLICATION, _SEEK_TABLE, COMMENT, CUE_SHEET, PICTURE = range(7)
_LAST = 0x80
_PECULIAR = {_APPLICATION: "the application block", CUE_SHEET: "the cue sheet"}


def read(file: BinaryIO) -> Wrapping:
    outer = id3.read(file)  # some taggers treat every file as an MP3
    found = _blocks(file, len(outer.part(trailing=False)))
    kept = [block for block in found if block[0] not in (_STREAM_INFO, _PADDING, _SEEK_TABLE)]
    peculiar = [_PECULIAR[block[0]] for block in kept if block[0] in _PECULIAR]
    return Wrapping("FLAC", (*outer.blocks, *map(Block, kept)), (*outer.peculiar, *peculiar))


def write(bare: BinaryIO, wrapping: Wrapping, _speakers: Speakers, file: BinaryIO) -> None:
    own = list(_blocks(bare, 0))
    leading = [block.data for block in wrapping.blocks if not block.trails]
    if leading and leading[0].startswith(b"ID3"):
        file.write(leading.pop(0))
    *blocks, last = own[0], *leading
    file.write(b"".join([_MAGIC, *blocks, bytes([last[0] | _LAST]), last[1:]]))
    copy(bare, len(_MAGIC) + sum(map(len, own)), size_of(bare), file)
    file.write(wrapping.part(trailing=True))


def bodies(file: bytes, kind: int) -> list[bytes]:
    return [block[4:] for block in _blocks(io.BytesIO(file), 0) if block[0] == kind]


def _blocks(file: BinaryIO, start: int) -> Iterator[bytes]:
    """Each with its header, less the mark of the last one."""
    position = start + len(_MAGIC)
    while len(header := read_at(file, position, 4)) == 4:
        size = int.from_bytes(header[1:])
        yield bytes([header[0] & ~_LAST]) + read_at(file, position + 1, 3 + size)
        if header[0] & _LAST:
            return
        position += 4 + size
