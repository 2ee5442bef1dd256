"""Files that are a row of chunks: WAV, RF64, W64, AIFF and CAF."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, Literal

from phasefast._cli.formats import id3
from phasefast._cli.formats import speakers as layouts
from phasefast._cli.formats.speakers import Speakers
from phasefast._cli.formats.wrapping import Block, Wrapping, copy, read_at, size_of

_AUDIO = (b"data", b"SSND")
#: These describe the samples, or only fill space. A result has its own.
_OF_THE_SAMPLES = (
    *(b"fmt ", b"fact", b"ds64", b"COMM", b"FVER", b"desc", b"pakt", b"kuki", b"wave"),
    *(b"PEAK", b"peak", b"levl", b"MD5 ", b"JUNK", b"junk", b"PAD ", b"FLLR", b"free"),
)
#: FFmpeg reads all that is in these, so it can go into another family.
_TRANSLATED = (b"NAME", b"AUTH", b"ANNO", b"(c) ", b"info", b"CHAN", b"chan")
#: A program that writes to a pipe cannot know the size, and gives one at or just under these.
_LARGEST_SIZES, _ROUNDING = (0x7F000008, 2**31, 2**32, 2**63, 2**64), 1 << 16
#: Fewer bytes than this after the last chunk are taken for a tagger's leavings, and not for audio.
_LEAVINGS = 4096

_EXTENSIBLE, _PCM, _FLOAT = b"\xfe\xff", b"\x01\x00", b"\x03\x00"
#: An extensible `fmt ` chunk ends in the format's code and one of these.
_FEEDS_GUID = bytes.fromhex("000000001000800000aa00389b71")
_B_FORMAT_GUID = bytes.fromhex("00002107d3118644c8c1ca000000")


@dataclass(frozen=True)
class _Dialect:
    family: str
    order: Literal["little", "big"]
    first: int = 12  #: where the first chunk is
    name_bytes: int = 4
    size_bytes: int = 4
    alignment: int = 2
    counted: int = 0  #: the bytes of a chunk's header that its size includes

    @property
    def header(self) -> int:
        return self.name_bytes + self.size_bytes

    def chunk(self, name: bytes, body: bytes) -> bytes:
        size = (len(body) + self.counted).to_bytes(self.size_bytes, self.order)
        return name + size + body + bytes(-len(body) % self.alignment)


_RIFF, _AIFF = _Dialect("RIFF", "little"), _Dialect("AIFF", "big")
_DIALECTS = {
    b"RIFF": _RIFF,
    b"RF64": _RIFF,
    b"RIFX": _Dialect("RIFX", "big"),
    b"FORM": _AIFF,
    b"riff": _Dialect("W64", "little", 40, 16, 8, alignment=8, counted=24),
    b"caff": _Dialect("CAF", "big", first=8, size_bytes=8, alignment=1),
}


@dataclass(frozen=True)
class _Chunk:
    name: bytes
    start: int  #: of its body
    size: int

    @property
    def kind(self) -> bytes:
        return self.name[:4]


def read(file: BinaryIO) -> Wrapping:
    dialect = _DIALECTS.get(read_at(file, 0, 4))
    if not dialect:  # an ID3 tag comes first, which libsndfile passes over
        return Wrapping(stray=("what comes before its header",))
    peculiar: list[str] = []
    blocks, trails, end = [], False, 0
    for chunk in _chunks(file, dialect):
        end = chunk.start + chunk.size
        if chunk.kind in _AUDIO:
            trails = True
        elif chunk.kind not in _OF_THE_SAMPLES:
            body = read_at(file, chunk.start, chunk.size)
            blocks.append(Block(dialect.chunk(chunk.name, body), trails))
            if chunk.kind.lower() == b"id3 ":
                peculiar += id3.untranslated(body)
            elif chunk.kind not in _TRANSLATED and not body.startswith(b"INFO"):
                peculiar.append(f"the {chunk.kind.decode('latin-1').strip()} chunk")
    rest, fault = size_of(file) - end, ""
    stray = () if _is_padding(file, end) else (f"the {rest} bytes after its last chunk",)
    if rest < 0:
        fault = f"is cut short: {-rest} of its {end} bytes are missing"
    elif stray and rest >= _LEAVINGS and b"ID3" not in read_at(file, end, 4):
        fault = f"is damaged, or is two files joined: its header leaves out the last {rest} bytes"
    return Wrapping(dialect.family, tuple(blocks), tuple(peculiar), stray, fault)


def write(bare: BinaryIO, wrapping: Wrapping, speakers: Speakers, file: BinaryIO) -> None:
    magic = read_at(bare, 0, 4)
    dialect = _DIALECTS[magic]
    copy(bare, 0, dialect.first, file)
    for chunk in _chunks(bare, dialect):
        if chunk.kind in _AUDIO:
            file.write(wrapping.part(trailing=False))
            copy(bare, chunk.start - dialect.header, chunk.start + chunk.size, file)
            file.write(bytes(-chunk.size % dialect.alignment))
        else:
            body = read_at(bare, chunk.start, chunk.size)
            body = _with_speakers(body, speakers) if chunk.kind == b"fmt " else body
            file.write(dialect.chunk(chunk.name, body))
    file.write(wrapping.part(trailing=True))
    size = file.tell()
    if magic == b"RF64":  # its size is the first field of its first chunk
        file.seek(dialect.first + dialect.header)
        file.write((size - 8).to_bytes(8, "little"))
    elif magic != b"caff":
        file.seek(dialect.name_bytes)
        size += dialect.counted - dialect.header
        file.write(size.to_bytes(dialect.size_bytes, dialect.order))


def body_layout(family: str) -> tuple[int, str]:
    """Where a chunk's body starts, and its byte order as `struct` writes it."""
    dialect = next(each for each in _DIALECTS.values() if each.family == family)
    return dialect.header, "<" if dialect.order == "little" else ">"


def of_id3(family: str, tag: bytes) -> Block:
    dialect, name = (_RIFF, b"id3 ") if family == "RIFF" else (_AIFF, b"ID3 ")
    return Block(dialect.chunk(name, tag), trails=True)


def speakers_of(file: BinaryIO) -> Speakers:
    """Those that the `fmt ` chunk of a WAV, RF64 or W64 file names."""
    body = _format_chunk(file)
    if not body.startswith(_EXTENSIBLE) or len(body) < 40:
        return ()
    channels, mask = struct.unpack_from("<2xH16xI", body)
    if body[26:40] == _B_FORMAT_GUID:
        return (layouts.B_FORMAT,) * int(channels)
    return layouts.of_mask(mask)[:channels]


def has_two_sample_sizes(file: BinaryIO) -> bool:
    """libsndfile guesses at such a file's samples, and when it guesses wrong it returns noise."""
    body = _format_chunk(file)
    if not body.startswith(_PCM) or len(body) < 16:
        return False
    channels, frame_bytes, bits = struct.unpack_from("<2xH8xHH", body)
    return bool(bits == 24 and frame_bytes == 4 * channels)


def _format_chunk(file: BinaryIO) -> bytes:
    dialect = _DIALECTS.get(read_at(file, 0, 4))
    if dialect and dialect.order == "little":
        for chunk in _chunks(file, dialect):
            if chunk.kind == b"fmt ":
                return read_at(file, chunk.start, chunk.size)
    return b""


def _with_speakers(body: bytes, speakers: Speakers) -> bytes:
    if body.startswith(_EXTENSIBLE):
        code = body[24:26]
    elif body.startswith((_PCM, _FLOAT)) and not layouts.are_plain(speakers):
        code = body[:2]
    else:
        return body
    guid = _B_FORMAT_GUID if layouts.B_FORMAT in speakers else _FEEDS_GUID
    extension = struct.pack("<H2sI", 22, body[14:16], layouts.mask_of(speakers))
    return _EXTENSIBLE + body[2:16] + extension + code + guid


def _chunks(file: BinaryIO, dialect: _Dialect) -> Iterator[_Chunk]:
    """Up to the first thing that is no chunk. Only the audio's may run past the end of the file."""
    position, end, large_size = dialect.first, size_of(file), None
    while len(header := read_at(file, position, dialect.header)) == dialect.header:
        name, start = header[: dialect.name_bytes], position + dialect.header
        size = int.from_bytes(header[dialect.name_bytes :], dialect.order) - dialect.counted
        if name[:4] in _DIALECTS:  # another file starts here
            return
        if name == b"ds64":
            large_size = int.from_bytes(read_at(file, start + 8, 8), "little")
        if name[:4] in _AUDIO:
            size = size if large_size is None else large_size
            unstated = any(0 <= largest - size <= _ROUNDING for largest in _LARGEST_SIZES)
            if size <= 0 or (unstated and start + size > end):
                size = end - start
        elif not 0 <= size <= end - start or not (dialect.name_bytes > 4 or _is_name(name)):
            return
        yield _Chunk(name, start, size)
        position = start + size
        if dialect.alignment > 2 or not _pad_is_missing(file, position):
            position += -size % dialect.alignment


def _is_name(name: bytes) -> bool:
    return name.isascii() and name.decode().isprintable()


def _pad_is_missing(file: BinaryIO, position: int) -> bool:
    """Python's `wave`, among others, leaves out the byte that should follow an odd size."""
    ahead = read_at(file, position, 5)
    return _is_name(ahead[:4]) and (ahead[:1].isalpha() or not _is_name(ahead[1:]))


def _is_padding(file: BinaryIO, start: int) -> bool:
    steps = range(start + 1, size_of(file), 1 << 20)  # the first byte may be any pad
    return not any(read_at(file, position, 1 << 20).strip(b"\0") for position in steps)
