"""M4A files, a tree of boxes. The tags are in the `udta` and `meta` boxes of the `moov` box."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from phasefast._cli.formats.speakers import Speakers
from phasefast._cli.formats.wrapping import Block, Wrapping, copy, read_at, size_of

_TAGS = (b"udta", b"meta", b"uuid")
#: iTunes's note of its encoder's delay, which would make a player cut the new audio wrongly.
_GAPLESS = re.compile(rb"----(?=.{4}mean.{4}com\.apple\.iTunes.{4}name.{4}iTunSMPB)", re.DOTALL)


def read(file: BinaryIO) -> Wrapping:
    blocks, movies = [], 0
    for name, start, body, stop in _boxes(file, 0, size_of(file)):
        movies += name == b"moov"
        if name in _TAGS:
            blocks.append(Block(read_at(file, start, stop - start), trails=True))
        for inner, first, _, last in _boxes(file, body, stop) if name == b"moov" else ():
            if inner in _TAGS:
                blocks.append(Block(_GAPLESS.sub(b"free", read_at(file, first, last - first))))
    fault = "is files joined, of which only the first can be read" if movies > 1 else ""
    return Wrapping("MP4", tuple(blocks), fault=fault)


def write(bare: BinaryIO, wrapping: Wrapping, _speakers: Speakers, file: BinaryIO) -> None:
    """FFmpeg writes `moov` last, so a change in its size moves no audio."""
    *_, (_, start, body, stop) = _boxes(bare, 0, size_of(bare))
    copy(bare, 0, start, file)
    movie = b"".join(
        read_at(bare, first, last - first)
        for name, first, _, last in _boxes(bare, body, stop)
        if name not in _TAGS
    )
    movie += wrapping.part(trailing=False)
    file.write((8 + len(movie)).to_bytes(4) + b"moov" + movie + wrapping.part(trailing=True))


def _boxes(file: BinaryIO, start: int, stop: int) -> Iterator[tuple[bytes, int, int, int]]:
    """Each one's name, and where it starts, its body starts, and it stops."""
    while start + 8 <= stop:
        header = read_at(file, start, 16)
        size, body = int.from_bytes(header[:4]) or stop - start, 8
        if size == 1:
            size, body = int.from_bytes(header[8:]), 16
        if size < body:
            return
        yield header[4:8], start, start + body, min(start + size, stop)
        start += size
