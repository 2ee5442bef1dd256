"""MP3 files, which have their tags before and after the audio: ID3, Lyrics3 and APE."""

from collections.abc import Iterator
from typing import BinaryIO

from phasefast._cli.formats.speakers import Speakers
from phasefast._cli.formats.wrapping import Block, Wrapping, copy, read_at, size_of

_HEADER, _ID3V1, _APE_FOOTER, _LYRICS_FOOTER = 10, 128, 32, 15
#: FFmpeg reads text frames and these, so they can go into another family.
_TRANSLATED = (b"T", b"APIC", b"CHAP", b"COMM", b"CTOC", b"PRIV", b"USLT")
_CODECS = {b"\0": "latin-1", b"\1": "utf-16", b"\2": "utf-16-be", b"\3": "utf-8"}


def read(file: BinaryIO) -> Wrapping:
    start, stop = audio_span(file)
    before, after = read_at(file, 0, start), read_at(file, stop, size_of(file))
    peculiar = list(untranslated(before))
    if len(after) > _ID3V1:
        peculiar.append("the APE or Lyrics3 tag")
    blocks = (Block(before), Block(after, trails=True))
    return Wrapping("MP3", tuple(block for block in blocks if block.data), tuple(peculiar))


def write(bare: BinaryIO, wrapping: Wrapping, _speakers: Speakers, file: BinaryIO) -> None:
    file.write(wrapping.part(trailing=False))
    copy(bare, 0, size_of(bare), file)
    file.write(wrapping.part(trailing=True))


def audio_span(file: BinaryIO) -> tuple[int, int]:
    """Where the bytes between the tags start and stop."""
    start, stop = 0, size_of(file)
    while len(header := read_at(file, start, _HEADER)) == _HEADER and header.startswith(b"ID3"):
        start += _HEADER + _synchsafe(header[6:]) + (_HEADER if header[5] & 0x10 else 0)
    while 0 < (size := _tag_ending_at(file, stop)) <= stop - start:
        stop -= size
    return start, stop


def _tag_ending_at(file: BinaryIO, stop: int) -> int:
    """Its size, or 0 if there is none."""
    footer = read_at(file, stop - _APE_FOOTER, _APE_FOOTER)
    if footer.startswith(b"APETAGEX"):
        has_header = footer[23] & 0x80
        return int.from_bytes(footer[12:16], "little") + (_APE_FOOTER if has_header else 0)
    if footer.endswith(b"LYRICS200") and (digits := footer[-_LYRICS_FOOTER:][:6]).isdigit():
        return int(digits) + _LYRICS_FOOTER
    return _ID3V1 if read_at(file, stop - _ID3V1, 3) == b"TAG" else 0


def frames(tag: bytes) -> Iterator[tuple[bytes, int, int]]:
    """In a tag of version 2.3 or 2.4, each frame's name, and where its body starts and stops."""
    position = _HEADER
    while tag[3:4] in (b"\3", b"\4") and (name := tag[position : position + 4]).isalnum():
        size, start = tag[position + 4 : position + 8], position + _HEADER
        position = start + (_synchsafe(size) if tag[3] == 4 else int.from_bytes(size))
        yield name, start, position


def is_encoded(tag: bytes, start: int) -> bool:
    """Whether the body at `start` is compressed, unsynchronised or the like."""
    return bool(tag[5] & 0x80 or any(tag[start - 1 : start]))


def untranslated(tag: bytes) -> Iterator[str]:
    """Names for what FFmpeg passes over in a tag."""
    for name, start, stop in frames(tag):
        if not name.startswith(_TRANSLATED):
            yield f"the {name.decode()} frame"
        elif name.startswith(b"T") and (codec := _CODECS.get(tag[start : start + 1])):
            texts = tag[start + 1 : stop].decode(codec, "replace").rstrip("\0").split("\0")
            if len(texts) > 1 + (name == b"TXXX"):  # which starts with a name
                yield f"all but the first value of the {name.decode()} frame"


def _synchsafe(size: bytes) -> int:
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(reversed(size)))
