"""FFmpeg, through PyAV, which describes and decodes compressed files, and encodes Opus and M4A.

It takes a while to import, so import this only when it is needed.
"""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from warnings import catch_warnings

import av
import numpy as np
from av.container import InputContainer, OutputContainer

from phasefast._cli.encoding import BLOCK, Encoding
from phasefast._cli.formats import id3, speakers
from phasefast._cli.formats.ffmpeg_tags import add_tags, is_cover, tags_in
from phasefast._cli.formats.header import FormatError, Header
from phasefast._cli.formats.tags import Tags
from phasefast._runtime.arrays import Array

#: The only demuxers that may run. Others, such as those of playlists, would open more files.
_CONTAINERS = {
    **{name: name.upper() for name in ("aac", "aiff", "amr", "ape", "asf", "au", "caf", "flac")},
    **{name: name.upper() for name in ("matroska", "mp3", "ogg", "w64", "wav", "wv")},
    "mov": "MP4",
    "nistsphere": "NIST",
}
_SUBTYPES = {
    **{f"pcm_s{bits}le": f"PCM_{bits}" for bits in (16, 24, 32)},
    **{f"mp{len(layer)}": f"MPEG_LAYER_{layer}" for layer in ("I", "II", "III")},
    "adpcm_ima_wav": "IMA_ADPCM",
    "adpcm_ms": "MS_ADPCM",
    "gsm_ms": "GSM610",
    "pcm_alaw": "ALAW",
    "pcm_f32le": "FLOAT",
    "pcm_f64le": "DOUBLE",
    "pcm_mulaw": "ULAW",
}
#: For each sample format that FFmpeg writes: the encoder, and what that is fed.
_ENCODERS = {
    "AAC": ("aac", "fltp"),
    "ALAC_16": ("alac", "s16p"),
    "ALAC_24": ("alac", "s32p"),
    "OPUS": ("libopus", "flt"),
}
_MUXERS = {"MP4": "mp4", "OGG": "ogg"}
#: For each channel of a lossy file that is made from a lossless one.
_BIT_RATE = 96_000


def header(path: Path) -> Header:
    with _warnings() as warnings, _opened(path) as (container, stream):
        if any("duplicated MOOV" in text for _, _, text in warnings):
            raise FormatError("it is M4A files joined, of which only the first could be read")
        decoder, name = stream.cctx, _CONTAINERS[container.format.name.partition(",")[0]]
        rate, codec = decoder.rate, decoder.codec.canonical_name
        seconds = (stream.duration or 0) * stream.time_base
        subtype = _SUBTYPES.get(codec, codec.upper())
        if codec in ("alac", "ape", "flac", "wavpack", "wmalossless"):
            bits = decoder.bits_per_raw_sample or 24
            subtype = f"ALAC_{bits}" if codec == "alac" else f"PCM_{bits}".replace("_8", "_S8")
            subtype = "FLOAT" if decoder.format and "flt" in decoder.format.name else subtype
        names = tuple(channel.name for channel in decoder.layout.channels)
        others = tuple(
            f"the {other.type} stream"
            for other in container.streams
            if other is not stream
            and not is_cover(other)
            and not (other.type == "data" and container.chapters())  # M4A's chapters
        )
        return Header(
            Encoding(rate, decoder.channels, name, subtype, () if "NONE" in names else names),
            max(round(float(seconds * rate)), 0),
            container.duration_estimation_method in ("pts", "stream"),
            others,
        )


def tags(path: Path) -> Tags:
    with _opened(path) as (container, stream):
        return tags_in(container, stream)


def bit_rate(path: Path) -> int:
    """Vorbis's nominal one, which stands for a quality. Otherwise the mean over all packets."""
    with _opened(path) as (container, stream):
        if stream.cctx.name == "vorbis" and stream.cctx.bit_rate:
            return stream.cctx.bit_rate
        size = duration = 0
        for packet in container.demux(stream):
            size, duration = size + packet.size, duration + (packet.duration or 0)
        return round(float(8 * size / (duration * stream.time_base))) if duration else 0


def decode(path: Path, encoding: Encoding, on_damage: Callable[[str], None]) -> Iterator[Array]:
    """Goes on past a packet that cannot be decoded, if `on_damage` returns."""
    with _opened(path) as (container, stream):
        for frame in _gathered(_frames(path, container, stream, on_damage)):
            yield _samples(frame, encoding.dtype)


def can_encode(encoding: Encoding) -> bool:
    try:
        with _created(io.BytesIO(), encoding) as (_, stream):
            stream.cctx.open()
    except av.FFmpegError, ValueError:
        return False
    return True


def encode(path: Path, encoding: Encoding, blocks: Iterable[Array], tags: Tags) -> None:
    # Python does the writing, since PyAV does not check the closing of a file that it opened.
    with _named_errors(), path.open("wb") as file, _created(file, encoding) as (container, stream):
        if encoding.container == "MP4":
            add_tags(container, tags)
        fed, position = av.AudioFormat(_ENCODERS[encoding.subtype][1]), 0
        for block in blocks:
            samples = encoding.quantised(block)
            samples = samples.astype(np.float32, copy=False) if encoding.is_lossy else samples
            samples = np.ascontiguousarray(samples if fed.is_planar else samples.T.reshape(1, -1))
            frame = av.AudioFrame.from_ndarray(samples, fed, stream.cctx.layout)
            frame.rate, frame.pts = encoding.rate, position
            position += frame.samples
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def _frames(
    path: Path, container: InputContainer, stream: av.AudioStream, on_damage: Callable[[str], None]
) -> Iterator[av.AudioFrame]:
    decoder, is_mp3 = stream.cctx, container.format.name == "mp3"
    decoder.thread_count = 1  # with more, FLAC's errors are lost
    if decoder.name == "flac":
        decoder.options = {"err_detect": "crccheck+explode"}
    with path.open("rb") as file:
        _, stop = id3.audio_span(file)
    count, failed, form = 0, False, (decoder.rate, decoder.channels)

    def damage() -> str:
        return f"is damaged at {count / form[0]:.1f} s, or is two files joined there"

    for packet in container.demux(stream):
        if is_mp3 and (packet.pos or 0) >= stop:
            continue  # FFmpeg looks for audio in the tags at the end
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            failed = True
            continue
        # An MP3 may start and end with bytes that are no audio, as a recording of a broadcast does.
        if frames and failed and (count or not is_mp3):
            on_damage(damage())
        for frame in frames:
            if (frame.rate, frame.layout.nb_channels) != form:
                raise FormatError(f"its rate or its channels change at {count / form[0]:.1f} s")
            count, failed = count + frame.samples, False
            yield frame
    if failed and not is_mp3:
        on_damage(f"is cut short, or damaged, at {count / form[0]:.1f} s")


def _gathered(frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    fifo = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        fifo.write(frame)
        if fifo.samples >= BLOCK:
            yield from fifo.read_many(BLOCK)
    if rest := fifo.read():
        yield rest


def _samples(frame: av.AudioFrame, dtype: str) -> Array:
    stored: Array = frame.to_ndarray()
    if not frame.format.is_planar:
        stored = stored.reshape(frame.samples, -1).T
    samples = stored.astype(dtype, order="C")
    if stored.dtype.kind != "f":
        samples *= 2.0 ** (1 - frame.format.bits)
    return samples - 1 if stored.dtype.kind == "u" else samples


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, av.AudioStream]]:
    # An M4A file's unknown tags are asked for too, so that their loss can be named.
    options = {"format_whitelist": ",".join(_CONTAINERS), "export_all": "1", "export_xmp": "1"}
    with _named_errors(), catch_warnings(action="ignore", category=av.error.UnusedOptionWarning):
        container = av.open(f"file:{path}", "r", container_options=options)
    with _named_errors(), container:
        if not container.streams.audio:
            raise FormatError("it holds no audio")
        stream = container.streams.audio[0]
        if not (stream.cctx and stream.cctx.rate and stream.cctx.channels):
            raise FormatError("its audio is damaged, or of a kind that cannot be decoded")
        yield container, stream


@contextmanager
def _created(
    file: io.BufferedIOBase, encoding: Encoding
) -> Iterator[tuple[OutputContainer, av.AudioStream]]:
    codec, fed = _ENCODERS[encoding.subtype]
    bit_rate = encoding.bit_rate or _BIT_RATE * encoding.channels
    layout, options, muxing = encoding.speakers, {}, {}
    if codec == "libopus":
        if layout or encoding.channels <= 2:  # others stay unnamed, and none is filtered as LFE
            layout = speakers.in_order(speakers.OGG.get(encoding.channels, ()))
        bit_rate = min(max(bit_rate, 6000), 256_000 * encoding.channels)
        options = {"vbr": "constrained", "mapping_family": "-1" if layout else "255"}
    else:
        # With the usual time scale, the length is rounded to 1 ms.
        muxing = {"brand": "M4A ", "movie_timescale": str(encoding.rate)}
    if speakers.are_plain(layout) or not speakers.mask_of(layout):
        name = f"{encoding.channels}{'c' if encoding.channels <= 8 else 'C'}"  # usual, or unnamed
    else:
        name = "+".join(layout)
    with av.open(file, "w", _MUXERS[encoding.container], container_options=muxing) as container:
        stream = container.add_stream(
            codec,
            encoding.rate,
            options,
            bit_rate=bit_rate,
            layout=name,
            format=fed,
            time_base=Fraction(1, encoding.rate),
        )
        assert isinstance(stream, av.AudioStream)
        yield container, stream


@contextmanager
def _warnings() -> Iterator[list[tuple[int, str, str]]]:
    """FFmpeg's, which PyAV otherwise discards."""
    av.logging.set_level(av.logging.WARNING)
    av.logging.set_skip_repeated(False)
    try:
        with av.logging.Capture() as warnings:
            yield warnings
    finally:
        av.logging.set_level(None)


@contextmanager
def _named_errors() -> Iterator[None]:
    try:
        yield
    except av.InvalidDataError, av.EOFError:
        raise FormatError("it is cut short, damaged, or no audio file") from None
    except av.FFmpegError as error:
        raise FormatError(error.strerror) from None
