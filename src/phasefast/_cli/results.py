"""One audio file that is to be written: its form, its writing, and the check of that."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Never

import click

from phasefast._cli import losses
from phasefast._cli.encoding import BLOCK, Encoding
from phasefast._cli.files import Source, named_errors
from phasefast._cli.formats import libraries
from phasefast._cli.formats import speakers as layouts
from phasefast._cli.formats.families import FAMILIES, translated, wrapping_of
from phasefast._cli.formats.header import INCOMPLETE, FormatError, Header
from phasefast._cli.formats.markers import Retiming
from phasefast._cli.formats.tags import Tags
from phasefast._cli.formats.wrapping import Wrapping
from phasefast._runtime.arrays import Array


@dataclass(frozen=True)
class Result:
    path: Path
    encoding: Encoding
    origin: Source | None = None  #: the file whose tags and the like it takes
    is_float_asked: bool = False
    time_scale: float = 1  #: its length over its origin's; markers and chapters move by this

    @staticmethod
    def of(origin: Source, path: Path, as_float: bool) -> Result:
        """As like its origin as its name allows. What cannot be written is refused here."""
        given = origin.encoding
        encoding = given.converted(origin.path, path, as_float)
        if not Result(path, encoding, origin)._is_of_its_family:
            encoding = replace(encoding, speakers=layouts.in_order(given.speakers))
        if given.is_lossy and encoding.is_lossy:
            from phasefast._cli.formats import ffmpeg

            with named_errors("read", origin.path):
                encoding = replace(encoding, bit_rate=ffmpeg.bit_rate(origin.path))
        _check_writable(path, encoding, given.speakers)
        return Result(path, encoding, origin, as_float)

    @staticmethod
    def new(path: Path, rate: int, channels: int, as_float: bool) -> Result:
        """For audio that comes from no audio file: 24 bits, or what its name allows."""
        plain = Encoding(rate, channels, subtype="PCM_24")
        encoding = plain.converted(Path("plain.wav"), path, as_float)
        _check_writable(path, encoding, plain.speakers)
        return Result(path, encoding)

    def with_room(self, length: int) -> Result:
        others = sum(len(block.data) for block in self._wrapping.blocks)
        encoding = self.encoding.with_room(length, others, self.path)
        return self if encoding == self.encoding else replace(self, encoding=encoding)

    def encode(self, blocks: Iterable[Array], bare: Path) -> None:
        """Writes blocks of `(channels, samples)`, which must not clip."""
        given, wanted = self.origin.encoding.speakers if self.origin else (), self.encoding.speakers
        if given and given != wanted:
            blocks = (block[layouts.rows(wanted, given)] for block in blocks)
        libraries.encode(bare, self.encoding, _in_pieces(blocks), self._tags)

    def wrap(self, bare: Path, whole: Path) -> None:
        """Moves the audio into a file that has all the rest too."""
        family, encoding = FAMILIES.get(self.encoding.container), self.encoding
        names_speakers = encoding.container in ("RF64", "WAVEX") or (
            encoding.container in ("W64", "WAV") and not layouts.are_plain(encoding.speakers)
        )
        if not family or not (self._wrapping.blocks or names_speakers):
            bare.replace(whole)
            return
        self._header_of(bare)  # a write that failed unsaid leaves nothing that can be wrapped
        with bare.open("rb") as audio, whole.open("wb") as file:
            family.write(audio, self._wrapping, encoding.speakers, file)
        bare.unlink()

    def check(self, written: Path, length: int) -> None:
        """Reads the file back. It must have every sample, and what else it lacks is named."""
        header = self._header_of(written)
        count = libraries.count(written, header, _incomplete)
        if not 0 <= count - length <= self.encoding.padding:
            raise FormatError(f"it reads back as {count} samples, not {length}")
        if not (origin := self.origin):
            return
        wanted, found = self.encoding.speakers, header.encoding.speakers
        if wanted != found and not layouts.are_plain(wanted):
            losses.refuse(
                f"{self.path} cannot hold the speakers {layouts.describe(wanted)}, "
                f"and would have {layouts.describe(found)}",
                "writes it so",
            )
        if not wanted and not layouts.are_plain(found):
            losses.mention(
                f"{origin.path} names no speakers, and {self.path} has {layouts.describe(found)}"
            )
        lacks = self._lacking(origin, written)
        if self.path.exists() and self.path.samefile(origin.path):
            if lacks := [*lacks, *self._audio_lacking(origin, length)]:
                losses.refuse(f"replacing {self.path} loses {', '.join(lacks)}", "replaces it")
        elif lacks:
            losses.mention(f"{self.path} lacks these of {origin.path}: {', '.join(lacks)}")
        own, given = self.encoding.subtype, origin.encoding.subtype
        if own != given and not self.is_float_asked:
            losses.mention(f"{self.path} holds {own} samples, not {given}")

    def _audio_lacking(self, origin: Source, length: int) -> Iterator[str]:
        given, header = origin.encoding, origin.header
        own_bits = self.encoding.bits
        if not given.is_lossy and (self.encoding.is_lossy or 0 < own_bits < given.width):
            yield f"its {given.subtype} samples"
        least = round((header.length - libraries.padding(given)) * self.time_scale)
        if header.is_stated and length < least - (self.time_scale != 1):  # halves round either way
            yield f"its last {header.length - round(length / self.time_scale)} samples"

    def _header_of(self, written: Path) -> Header:
        try:
            header = libraries.header(written, f".{self.encoding.container}")
        except FormatError:
            _incomplete()
        wrapping = wrapping_of(written, self.encoding.container)
        if wrapping.fault or wrapping.doubt:
            _incomplete()
        return header

    def _lacking(self, origin: Source, written: Path) -> list[str]:
        lacks = [*origin.header.others, *origin.wrapping.stray]
        if not self._is_of_its_family:
            lacks += origin.wrapping.peculiar
        if self._tags:
            lacks += self._tags.missing_from(libraries.tags(written, self.encoding.container))
        return list(dict.fromkeys(lacks))

    @property
    def _is_of_its_family(self) -> bool:
        family = FAMILIES.get(self.encoding.container)
        return bool(family and self.origin and self.origin.wrapping.family == family.name)

    @cached_property
    def _tags(self) -> Tags:
        """Those that no copied block holds."""
        origin = self.origin
        if not origin or self._is_of_its_family:
            return Tags()
        if origin.wrapping.family and not origin.wrapping.blocks and not origin.encoding.is_lossy:
            return Tags()
        with named_errors("read the tags of", origin.path):
            return self._retimed(
                Retiming.tags, libraries.tags(origin.path, origin.encoding.container)
            )

    @cached_property
    def _wrapping(self) -> Wrapping:
        if self.origin and self._is_of_its_family:
            return self._retimed(Retiming.wrapping, self.origin.wrapping)
        family = FAMILIES.get(self.encoding.container)
        return translated(self._tags, self.encoding.speakers, family.name) if family else Wrapping()

    def _retimed[Held](self, move: Callable[[Retiming, Held], Held], held: Held) -> Held:
        if self.time_scale == 1:
            return held
        moved = move(retiming := Retiming(self.time_scale), held)
        if names := ", ".join(dict.fromkeys(retiming.unmoved)):
            losses.mention(f"in {self.path}, these still have the old times or tempo: {names}")
        return moved


def _check_writable(path: Path, encoding: Encoding, speakers: layouts.Speakers) -> None:
    if not libraries.can_encode(encoding):
        named = "" if layouts.are_plain(speakers) else f" ({layouts.describe(speakers)})"
        raise click.ClickException(
            f"{path} cannot hold {encoding.channels} channel(s){named} at {encoding.rate} Hz; "
            "use .wav"
        )


def _in_pieces(blocks: Iterable[Array]) -> Iterator[Array]:
    """libsndfile's Vorbis encoder overflows the stack on a long write."""
    for block in blocks:
        for start in range(0, block.shape[1], BLOCK):
            yield block[:, start : start + BLOCK]


def _incomplete(_fault: str = "") -> Never:
    raise FormatError(INCOMPLETE)
