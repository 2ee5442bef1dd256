"""Tags, covers and chapters, from and to FFmpeg, which knows each family's names for them."""

import io
import re
from dataclasses import replace
from fractions import Fraction

import av
from av.container import InputContainer, OutputContainer
from av.stream import Disposition, Stream

from phasefast._cli.formats.tags import Chapter, Cover, Tags, clock

#: These describe one file's encoding, and would be wrong in another.
_OF_THE_ENCODING = (
    *("compatible_brands", "encoder", "handler_name", "itunsmpb", "major_brand", "minor_version"),
    *("vendor_id", "waveformatextensible_channel_mask"),
)
#: PyAV escapes the bytes that are not UTF-8, which WAV, AIFF and ID3v1 have as Latin-1.
_LATIN_1 = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}
#: ID3 gives these a language, which FFmpeg adds to their names.
_LANGUAGE = re.compile(r"^(comment|lyrics)-\w{3}$")
#: The pictures that every family can hold.
_PICTURES = ("mjpeg", "png")
_BIT_EXACT = {"fflags": "bitexact"}  # or FFmpeg signs the tags, though it encodes nothing
_MILLISECOND = Fraction(1, 1000)


def is_cover(stream: Stream) -> bool:
    return bool(stream.disposition & Disposition.attached_pic)


def tags_in(container: InputContainer, audio: Stream) -> Tags:
    text = {
        name.translate(_LATIN_1): value.translate(_LATIN_1)
        for name, value in (audio.metadata | container.metadata).items()
        if value and name.lower() not in _OF_THE_ENCODING and (name, value) != ("language", "und")
    }
    for name in list(text):
        if (common := "isrc" if name == "TSRC" else _LANGUAGE.sub(r"\1", name)) not in text:
            text[common] = text.pop(name)
    chapters = tuple(
        Chapter(
            float(chapter["start"] * chapter["time_base"]),
            float(chapter["end"] * chapter["time_base"]),
            _field(chapter.get("metadata", {}), "title"),
        )
        for chapter in container.chapters()
    )
    pictures = [stream for stream in container.streams.video if is_cover(stream) and stream.cctx]
    covers = tuple(
        Cover(
            bytes(packet),
            stream.cctx.name,
            stream.cctx.width,
            stream.cctx.height,
            _field(stream.metadata, "comment"),
            _field(stream.metadata, "title"),
        )
        # Covers are the first packets, in the order of their streams.
        for stream, packet in zip(pictures, container.demux(*pictures), strict=False)
    )
    return Tags(text, covers, chapters)


def add_tags(container: OutputContainer, tags: Tags) -> None:
    """Writes the container's header, so its audio stream must have been added."""
    container.metadata.update(tags.text)
    container.set_chapters(
        [
            {
                "id": number,
                "start": round(chapter.start / _MILLISECOND),
                "end": round(max(chapter.start, chapter.end) / _MILLISECOND),
                "time_base": _MILLISECOND,
                "metadata": {"title": chapter.title},
            }
            for number, chapter in enumerate(tags.chapters)
        ]
    )
    packets = []
    for cover in tags.covers:
        if cover.codec in _PICTURES and cover.width:
            stream = container.add_mux_stream(cover.codec, width=cover.width, height=cover.height)
            stream.disposition = Disposition.attached_pic
            stream.metadata.update(comment=cover.role or "Cover (front)", title=cover.title)
            packets.append(packet := av.Packet(cover.data))
            packet.stream, packet.pts, packet.dts = stream, 0, 0
    container.start_encoding()
    container.mux(packets)


def id3_tag(tags: Tags) -> bytes:
    """An MP3 file with no audio is its tag alone."""
    options = {**_BIT_EXACT, "write_xing": "0"}
    with av.open(file := io.BytesIO(), "w", "mp3", container_options=options) as mp3:
        mp3.add_mux_stream("mp3", 44100)
        text = {"TSRC" if name.lower() == "isrc" else name: tags.text[name] for name in tags.text}
        add_tags(mp3, replace(tags, text=text))
    return file.getvalue()


def empty_flac(tags: Tags) -> bytes:
    """FFmpeg reads a FLAC file's chapters from these tags, but does not write them."""
    for number, chapter in enumerate(tags.chapters):
        name = f"CHAPTER{number:03}"
        tags = tags.with_text({name: clock(chapter.start), f"{name}NAME": chapter.title})
    with av.open(file := io.BytesIO(), "w", "flac", container_options=_BIT_EXACT) as flac:
        flac.add_stream("flac", 44100)
        add_tags(flac, tags)
    return file.getvalue()


def _field(metadata: dict[str, str], name: str) -> str:
    return metadata.get(name, "").translate(_LATIN_1)
