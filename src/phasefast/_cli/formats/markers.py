"""Moves the markers, loops and chapters of a file whose audio becomes longer or shorter."""

import re
import struct
from contextlib import suppress
from dataclasses import replace

from phasefast._cli.formats import chunks, flac, id3
from phasefast._cli.formats.tags import Tags, clock
from phasefast._cli.formats.wrapping import Wrapping

#: These hold times or a tempo that stay as they are, in chunks, in ID3 frames and in text tags.
_UNMOVED = (b"acid", b"basc", b"cart", b"ETCO", b"SYLT", b"TBPM", b"TLEN", b"BPM", b"CUESHEET")
#: The tags of game music's loops, which count samples, and Vorbis's chapters.
_SAMPLES = re.compile(r"(LOOP_?(?:START|END|LENGTH)=)(\d{1,18})", re.IGNORECASE)
_CLOCK = re.compile(r"(CHAPTER\d+=)(\d{1,9}):(\d\d):(\d\d(?:\.\d+)?)", re.IGNORECASE)


class Retiming:
    """Multiplies each time by `scale`. `unmoved` then names what it has had to leave."""

    def __init__(self, scale: float) -> None:
        self._scale = scale
        self.unmoved: list[str] = []

    def tags(self, tags: Tags) -> Tags:
        scale = self._scale
        text = {
            name: self._comment(f"{name}={value}")[len(name) + 1 :]
            for name, value in tags.text.items()
        }
        chapters = (replace(c, start=c.start * scale, end=c.end * scale) for c in tags.chapters)
        return replace(tags, text=text, chapters=tuple(chapters))

    def wrapping(self, wrapping: Wrapping) -> Wrapping:
        blocks = (replace(b, data=self._block(wrapping.family, b.data)) for b in wrapping.blocks)
        return replace(wrapping, blocks=tuple(blocks))

    def _block(self, family: str, data: bytes) -> bytes:
        """One that is damaged, or whose times outgrow their fields, stays as it is."""
        block, name = bytearray(data), "a tag"
        with suppress(struct.error, ValueError):
            if family == "OGG":
                return self._comments(data)
            if data.startswith(b"ID3") and family in ("MP3", "FLAC"):
                self._id3(memoryview(block))
            elif family == "FLAC" and data[0] == flac.COMMENT:
                comments = self._comments(data[4:])
                return data[:1] + len(comments).to_bytes(3) + comments
            elif family == "FLAC" and data[0] == flac.CUE_SHEET:
                self.unmoved.append("the cue sheet")  # a CD's tracks cannot start just anywhere
            elif family not in ("MP3", "FLAC"):
                name = f"the {data[:4].decode('latin-1').strip()} chunk"
                start, order = chunks.body_layout(family)
                self._chunk(data[:4], memoryview(block)[start:], order)
            return bytes(block)
        self.unmoved.append(name)
        return data

    def _move(self, body: memoryview, layout: str, at: int, *, inclusive: bool = False) -> None:
        """An `inclusive` time is that of a last sample, whose far edge is what moves."""
        (time,) = struct.unpack_from(layout, body, at)
        moved = (time + inclusive) * self._scale - inclusive
        struct.pack_into(layout, body, at, moved if "d" in layout else max(round(moved), 0))

    def _chunk(self, kind: bytes, body: memoryview, order: str) -> None:
        word = f"{order}I"

        def entries(count_at: int, first: int, size: int) -> range:
            return range(first, first + size * struct.unpack_from(word, body, count_at)[0], size)

        match kind:
            case b"cue ":
                for at in entries(0, 4, 24):  # its place in the play order, and in the audio
                    self._move(body, word, at + 4)
                    self._move(body, word, at + 20)
            case b"smpl":
                for at in entries(28, 36, 24):
                    self._move(body, word, at + 8)
                    self._move(body, word, at + 12, inclusive=True)
            case b"plst":
                for at in entries(0, 4, 12):
                    self._move(body, word, at + 4)
            case b"LIST" if bytes(body[:4]) == b"adtl":
                at = 4
                while at + 8 <= len(body):
                    if bytes(body[at : at + 4]) == b"ltxt":  # the length of a region
                        self._move(body, word, at + 12)
                    (size,) = struct.unpack_from(word, body, at + 4)
                    at += 8 + size + size % 2
            case b"MARK":  # AIFF's, which its loops refer to
                at = 2
                for _ in range(struct.unpack_from(">H", body)[0]):
                    self._move(body, ">I", at + 2)
                    at += 8 + (struct.unpack_from("B", body, at + 6)[0] & ~1)
            case b"mark":  # CAF's
                for at in entries(4, 8, 28):
                    self._move(body, ">d", at + 4)
            case b"regn":
                start = 8
                for _ in entries(4, 0, 1):
                    markers = entries(start + 8, start + 12, 28)
                    for at in markers:
                        self._move(body, ">d", at + 4)
                    start = markers.stop
            case b"id3 " | b"ID3 ":
                self._id3(body)
            case _ if kind in _UNMOVED:
                self.unmoved.append(f"the {kind.decode()} chunk")

    def _id3(self, tag: memoryview) -> None:
        data = bytes(tag)
        for name, start, stop in id3.frames(data):
            if name == b"CHAP" and not id3.is_encoded(data, start):
                times = data.index(b"\0", start, stop) + 1
                self._move(tag[:stop], ">I", times)
                self._move(tag[:stop], ">I", times + 4)
                struct.pack_into(">2i", tag[:stop], times + 8, -1, -1)  # no offsets in bytes
            elif name in (b"CHAP", *_UNMOVED):
                self.unmoved.append(f"the {name.decode()} frame")

    def _comments(self, packet: bytes) -> bytes:
        """Vorbis's: the vendor, a count, the tags and any rest. Each text follows its length."""
        (size,) = struct.unpack_from("<I", packet)
        (count,), at = struct.unpack_from("<I", packet, 4 + size), 8 + size
        parts = [packet[:at]]
        for _ in range(count):
            (size,) = struct.unpack_from("<I", packet, at)
            text = self._comment(packet[at + 4 : at + 4 + size].decode("latin-1"))
            parts += struct.pack("<I", len(text)), text.encode("latin-1")
            at += 4 + size
        return b"".join([*parts, packet[at:]])

    def _comment(self, text: str) -> str:
        """`NAME=value`"""
        if found := _SAMPLES.fullmatch(text):
            return f"{found[1]}{round(int(found[2]) * self._scale)}"
        if found := _CLOCK.fullmatch(text):
            seconds = 3600 * int(found[2]) + 60 * int(found[3]) + float(found[4])
            return found[1] + clock(seconds * self._scale)
        if (name := text.partition("=")[0].upper()).encode() in _UNMOVED:
            self.unmoved.append(f"the tag {name}")
        return text
