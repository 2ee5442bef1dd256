"""Ogg files, a row of numbered pages with checksums (RFC 3533). The second packet is the tags."""

import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import BinaryIO

from phasefast._cli.formats.speakers import Speakers
from phasefast._cli.formats.wrapping import Block, Wrapping, read_at, size_of

_MAGIC, _HEADER = b"OggS", struct.Struct("<4sxBqIIIB")
_CONTINUES, _BEGINS, _ENDS = 1, 2, 4
#: The most bytes in a segment, and segments in a page. A shorter segment ends its packet.
_FULL = 255
#: Some taggers put an ID3 tag after the last page.
_LONGEST_TAG = 1 << 20
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
#: By the start of a stream's first packet: what its comment comes between, and its header packets.
_CODECS = {b"\x01vorbis": (b"\x03vorbis", b"\x01", 3), b"OpusHea": (b"OpusTags", b"", 2)}


@dataclass(frozen=True)
class _Page:
    flags: int
    granule: int  #: the samples up to the last packet that ends here
    serial: int
    number: int
    lacing: bytes  #: the sizes of its segments
    body: bytes

    def encoded(self) -> bytes:
        def with_checksum(checksum: int) -> bytes:
            fields = self.flags, self.granule, self.serial, self.number, checksum, len(self.lacing)
            return _HEADER.pack(_MAGIC, *fields) + self.lacing + self.body

        # Ogg's CRC is zlib's with the bits in the other order, and without the two inversions.
        crc = zlib.crc32(with_checksum(0).translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF
        return with_checksum(int.from_bytes(crc.to_bytes(4, "little").translate(_MIRRORED)))


def read(file: BinaryIO) -> Wrapping:
    """Both libraries pass over a bad page, and libsndfile stops where a second file is joined."""
    own: _Page | None = None  # the latest of the first stream, which is the one that is read
    end, fault = 0, ""
    for page in _pages(file):
        encoded, is_own = page.encoded(), not own or page.serial == own.serial
        # A recording of a broadcast goes from the headers to wherever the broadcast had got to.
        skips = own and is_own and own.granule > 0 and page.number != own.number + 1
        if own and own.number and page.flags & _BEGINS:
            fault = "is files joined, of which only the first can be read"
        elif skips or encoded != read_at(file, end, len(encoded)):
            fault = f"is damaged at byte {end}"
        if fault:
            break
        own, end = page if is_own else own, end + len(encoded)
    rest, doubt = size_of(file) - end, ""
    if not fault and not (own and own.flags & _ENDS):
        if rest:
            fault = f"is cut short, or damaged, at byte {end}"
        else:  # some phones' recorders write no such mark
            doubt = "has no mark of its end, so it may be cut short"
    elif not fault and _MAGIC in read_at(file, end, _LONGEST_TAG):
        fault = f"is damaged, or is two files joined, at byte {end}"
    stray = (f"the {rest} bytes after its last page",) if rest and not fault else ()

    packets = _headers(page for page in _pages(file) if own and page.serial == own.serial)
    if len(packets) < 2:  # another codec, whose tags FFmpeg reads
        return Wrapping(stray=stray, fault=fault, doubt=doubt)
    prefix, suffix, _ = _CODECS[packets[0][:7]]
    comment = Block(packets[1].removeprefix(prefix).removesuffix(suffix))
    return Wrapping("OGG", (comment,), (), stray, fault, doubt)


def write(bare: BinaryIO, wrapping: Wrapping, _speakers: Speakers, file: BinaryIO) -> None:
    first, pages = next(_pages(bare)), _pages(bare)
    packets = _headers(pages)
    prefix, suffix, _ = _CODECS[packets[0][:7]]
    packets[1] = prefix + wrapping.part(trailing=False) + suffix
    number = 0
    for run in ([first], _paged(packets[1:], first.serial), pages):
        for page in run:
            file.write(replace(page, number=number).encoded())
            number += 1


def _pages(file: BinaryIO) -> Iterator[_Page]:
    """Up to the first thing that is not a whole page."""
    position = 0
    while len(header := read_at(file, position, _HEADER.size)) == _HEADER.size:
        magic, flags, granule, serial, number, _, count = _HEADER.unpack(header)
        lacing = file.read(count)
        body = file.read(sum(lacing))
        if magic != _MAGIC or len(lacing) < count or len(body) < sum(lacing):
            return
        yield _Page(flags, granule, serial, number, lacing, body)
        position += _HEADER.size + count + len(body)


def _headers(pages: Iterator[_Page]) -> list[bytes]:
    """Takes the pages of the packets before the audio, which always starts on a new page."""
    packets, packet = [], bytearray()
    for page in pages:
        position = 0
        for size in page.lacing:
            packet += page.body[position : position + size]
            position += size
            if size < _FULL:
                packets.append(bytes(packet))
                packet.clear()
        if not packets or packets[0][:7] not in _CODECS:
            break
        if len(packets) >= _CODECS[packets[0][:7]][2]:
            return packets
    return []


def _paged(packets: Sequence[bytes], serial: int) -> Iterator[_Page]:
    segments = [
        packet[start : start + _FULL]
        for packet in packets
        for start in range(0, len(packet) + 1, _FULL)
    ]
    for start in range(0, len(segments), _FULL):
        own = segments[start : start + _FULL]
        flags = _CONTINUES if start and len(segments[start - 1]) == _FULL else 0
        lacing = bytes(map(len, own))
        yield _Page(flags, 0 if min(lacing) < _FULL else -1, serial, 0, lacing, b"".join(own))
