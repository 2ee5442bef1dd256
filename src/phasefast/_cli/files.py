"""The one way in for audio. Whatever goes wrong becomes one line that names the file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np

from phasefast._cli import folders, losses
from phasefast._cli.encoding import CONTAINERS, Encoding
from phasefast._cli.formats import libraries
from phasefast._cli.formats.families import wrapping_of
from phasefast._cli.formats.header import FormatError, Header
from phasefast._cli.formats.wrapping import Wrapping
from phasefast._cli.terminal import progress_of_samples
from phasefast._runtime.arrays import Array

#: The bytes that the header and the tags of a file with no audio may well take.
_LARGEST_EMPTY = 1 << 16


@dataclass(frozen=True)
class Source:
    """An audio file of which all but the samples has been read."""

    path: Path
    header: Header
    wrapping: Wrapping

    @staticmethod
    def of(path: Path) -> Source:
        with named_errors("read", path):
            if path.suffix.lower() == ".raw":
                raise FormatError("a raw file does not say its rate and sample format")
            if path.is_fifo():
                raise FormatError("it is a pipe; save the audio to a file first")
            path.open("rb").close()  # libsndfile calls every refusal by the system "System error"
            header = libraries.header(path, path.suffix)
            source = Source(path, header, wrapping_of(path, header.encoding.container))
        if source.wrapping.fault:
            source._damaged(source.wrapping.fault)
        if source.wrapping.doubt:
            losses.mention(f"{path} {source.wrapping.doubt}")
        return source

    @property
    def encoding(self) -> Encoding:
        return self.header.encoding

    def blocks(self, title: str = "Reading") -> Iterator[Array]:
        """The file from its start, as `(channels, samples)`, with a progress bar of this title."""
        count, stated, rate = 0, self.header.length, self.encoding.rate
        with named_errors("read", self.path):
            decoded = libraries.decode(self.path, self.encoding, self._damaged)
            for block in progress_of_samples(decoded, title, stated):
                if not self.encoding.bits and not np.isfinite(block).all():
                    raise click.ClickException(
                        f"{self.path} holds samples that are NaN or infinite"
                    )
                count += block.shape[1]
                yield block
        if self.header.is_stated and count < stated - libraries.padding(self.encoding):
            self._damaged(
                f"is cut short or damaged: it has {count} of its {stated} samples "
                f"({count / rate:.1f} of {stated / rate:.1f} s)"
            )
        if not count:
            size = self.path.stat().st_size
            hint = f", though it has {size} bytes; was its recording cut off?"
            raise click.ClickException(
                f"{self.path} holds no samples{hint if size > _LARGEST_EMPTY else ''}"
            )

    def _damaged(self, fault: str) -> None:
        losses.refuse(f"{self.path} {fault}", "reads what there is")


@dataclass(frozen=True)
class Audio:
    source: Source
    samples: Array  #: (channels, samples)

    @property
    def path(self) -> Path:
        return self.source.path

    @property
    def rate(self) -> int:
        return self.source.encoding.rate


def read(path: Path) -> Audio:
    source = Source.of(path)
    samples = np.concatenate(list(source.blocks()), axis=1)
    counted = replace(source.header, length=samples.shape[1], is_stated=True)
    return Audio(replace(source, header=counted), samples)


def check_alike(audio: Audio, first: Audio, *, channels: bool = True) -> None:
    if audio.rate != first.rate:
        raise click.ClickException(
            f"{audio.path} is at {audio.rate} Hz, but {first.path} is at {first.rate} Hz"
        )
    if channels and len(audio.samples) != len(first.samples):
        raise click.ClickException(
            f"{audio.path} has {len(audio.samples)} channel(s), "
            f"but {first.path} has {len(first.samples)}"
        )


def stack(stems: Sequence[Audio], like: Audio, length: int) -> Array:
    """`(stems, channels, length)`, cut or ending in silence, at the rate and type of `like`."""
    stacked = np.zeros((len(stems), len(like.samples), length), like.samples.dtype)
    for row, stem in zip(stacked, stems, strict=True):
        check_alike(stem, like)
        row[:, : stem.samples.shape[1]] = stem.samples[:, :length]
    return stacked


def find(path: Path) -> list[Path]:
    """The audio files anywhere under a folder; or the one file that is named."""
    return folders.find(path, CONTAINERS, "audio")


@contextmanager
def named_errors(action: str, path: Path) -> Iterator[None]:
    """Turns an error of the system or of a library into "cannot ACTION PATH: cause"."""
    try:
        yield
    except OSError as error:
        raise click.ClickException(f"cannot {action} {path}: {error.strerror or error}") from None
    except FormatError as error:
        raise click.ClickException(f"cannot {action} {path}: {error}") from None
