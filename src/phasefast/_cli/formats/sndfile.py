"""libsndfile, through soundfile, which decodes and encodes all that FFmpeg does not.

It does not report a write that fails while it closes a file, so what it wrote must be read back.
"""

import io
import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from phasefast._cli.encoding import BLOCK, Encoding
from phasefast._cli.formats import chunks, speakers
from phasefast._cli.formats.header import INCOMPLETE, FormatError, Header
from phasefast._cli.formats.tags import Tags
from phasefast._runtime.arrays import Array

#: libsndfile's names for the tags that it writes, by FFmpeg's.
_TAGS = {
    **{
        name: name for name in ("album", "artist", "comment", "copyright", "date", "genre", "title")
    },
    "track": "tracknumber",
}
#: libvorbis has no settings for higher rates, and libsndfile then crashes.
_HIGHEST_VORBIS_RATE = 200_000
_VORBIS_QUALITIES = 40
#: For each version: its lowest sample rate, the samples in a frame, and libsndfile's range in kb/s.
_MPEG_VERSIONS = ((32000, 1152, 32, 320), (16000, 576, 8, 160), (0, 576, 8, 64))
_LAME_TAG_BYTES = 192
#: By libsndfile's codes, where its own words say little.
_CAUSES = {
    3: "it is cut short or damaged",
    18: "its data are of an unknown kind, such as integers of over 32 bits, or Ogg video",
}


def header(path: Path) -> Header:
    with _opened(path) as file, path.open("rb") as raw:
        if file.subtype == "PCM_24" and chunks.has_two_sample_sizes(raw):
            raise FormatError("its header gives two different sizes for a sample")
        encoding = Encoding(file.samplerate, file.channels, file.format, file.subtype)
        return Header(replace(encoding, speakers=chunks.speakers_of(raw)), file.frames)


def decode(path: Path, encoding: Encoding) -> Iterator[Array]:
    # numpy scales integers several times as fast as libsndfile does.
    stored = "int16" if encoding.subtype == "PCM_16" else encoding.dtype
    order = np.argsort(_ogg_order(encoding)) if _ogg_order(encoding) else None
    with _opened(path) as file:
        while len(frames := file.read(BLOCK, stored, always_2d=True)):
            block = frames.T.astype(encoding.dtype, order="C")
            if stored == "int16":
                block *= 2.0**-15
            yield block if order is None else block[order]


def can_encode(encoding: Encoding) -> bool:
    if encoding.subtype == "VORBIS" and encoding.rate > _HIGHEST_VORBIS_RATE:
        return False
    try:
        _created(io.BytesIO(), encoding).close()
    except soundfile.LibsndfileError:
        return False
    return True


def encode(path: Path, encoding: Encoding, blocks: Iterable[Array], tags: Tags) -> None:
    order = _ogg_order(replace(encoding, speakers=speakers.OGG.get(encoding.channels, ())))
    with _write_errors(), _created(os.fsencode(path), encoding, *_quality(encoding)) as file:
        for name, text in tags.text.items() if encoding.container != "MP3" else ():
            with suppress(KeyError, soundfile.LibsndfileError):  # reading back shows what is lost
                setattr(file, _TAGS[name.lower()], text)
        for block in blocks:
            file.write(_interleaved(encoding.quantised(block[order] if order else block)))


def _ogg_order(encoding: Encoding) -> list[int]:
    """libsndfile leaves an Ogg file's channels in Vorbis's order. These are ours, in that order."""
    if encoding.container != "OGG" or speakers.are_plain(encoding.speakers):
        return []
    layout = speakers.OGG.get(encoding.channels, ())
    is_usual = set(layout) == set(encoding.speakers)
    return speakers.rows(layout, speakers.in_order(layout)) if is_usual else []


def _interleaved(block: Array) -> Array:
    frames = np.empty(block.shape[::-1], block.dtype)
    for channel, row in enumerate(block):
        frames[:, channel] = row
    return frames


def _created(
    file: bytes | io.BytesIO,
    encoding: Encoding,
    level: float | None = None,
    mode: str | None = None,
) -> soundfile.SoundFile:
    settings = encoding.rate, encoding.channels, encoding.subtype
    return soundfile.SoundFile(
        file, "w", *settings, format=encoding.container, compression_level=level, bitrate_mode=mode
    )


def _quality(encoding: Encoding) -> tuple[float | None, str | None]:
    """The compression level and the mode that give about the encoding's bit rate."""
    if not encoding.bit_rate:
        return None, None
    if encoding.subtype == "VORBIS":
        return _vorbis_level(encoding), None
    _, frame, least, most = next(row for row in _MPEG_VERSIONS if encoding.rate >= row[0])
    kilobits = min(max(round(encoding.bit_rate / 1000), least), most)
    # A constant rate's frames may be too small for the tag that gives the file's exact length.
    is_constant = kilobits % 8 == 0 and 125 * kilobits * frame / encoding.rate >= _LAME_TAG_BYTES
    level = max(most - kilobits - 0.5, 0) / (most - least)  # libsndfile rounds the rate down
    return level, "CONSTANT" if is_constant else "AVERAGE"


def _vorbis_level(encoding: Encoding) -> float:
    """libsndfile takes a quality and no bit rate, but each quality has a nominal one."""

    def nominal(quality: int) -> int:
        with _created(written := io.BytesIO(), encoding, 1 - quality / _VORBIS_QUALITIES) as file:
            file.write(np.zeros((1, encoding.channels)))
        return int.from_bytes(written.getvalue()[48:52], "little", signed=True)

    qualities = range(_VORBIS_QUALITIES)
    return 1 - bisect_left(qualities, 0.99 * encoding.bit_rate, key=nominal) / _VORBIS_QUALITIES


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    try:
        with soundfile.SoundFile(os.fsencode(path)) as file:
            yield file
    except soundfile.LibsndfileError as error:
        with path.open("rb") as raw:
            fault = chunks.read(raw).fault  # which says more than libsndfile does
        cause = _CAUSES.get(error.code, error.error_string)
        raise FormatError(f"it {fault}" if fault else cause) from None


@contextmanager
def _write_errors() -> Iterator[None]:
    """The settings were tried beforehand. soundfile reports a short write by an assertion."""
    try:
        yield
    except soundfile.LibsndfileError, AssertionError:
        raise FormatError(INCOMPLETE) from None
