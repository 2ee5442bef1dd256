"""Reading audio files. Whatever goes wrong becomes one line that names the file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
import soundfile

from phasefast._cli.encoding import CONTAINERS, Encoding
from phasefast._runtime.arrays import Array

#: Samples of each channel that go to or from libsndfile in one call.
BLOCK = 1 << 16
_UNKNOWN_LENGTH = 2**63 - 1


@dataclass(frozen=True)
class Audio:
    path: Path
    samples: Array  #: (channels, samples)
    encoding: Encoding

    @property
    def rate(self) -> int:
        return self.encoding.rate


@dataclass(frozen=True)
class Source:
    """An audio file of which only the header has been read."""

    path: Path
    encoding: Encoding
    length: int

    @staticmethod
    def of(path: Path) -> Source:
        with _opened(path) as file:
            if file.frames == 0:
                raise click.ClickException(f"{path} holds no samples")
            return Source(path, Encoding.of(file), file.frames)

    def blocks(self, size: int = BLOCK) -> Iterator[Array]:
        """The file from its start, as `(channels, samples)`."""
        with _opened(self.path) as file:
            while len(block := file.read(size, self.encoding.dtype, always_2d=True)):
                if not np.isfinite(block).all():
                    raise click.ClickException(
                        f"{self.path} holds samples that are NaN or infinite"
                    )
                yield block.T


def read(path: Path) -> Audio:
    source = Source.of(path)
    blocks = list(source.blocks())
    if not blocks:
        raise click.ClickException(f"{path} holds no samples")
    return Audio(path, np.concatenate(blocks, axis=1), source.encoding)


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
    """The audio files anywhere under a folder, hidden ones aside; or the one file that is named."""
    if not path.is_dir():
        return [path]
    found = sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() in (*CONTAINERS, ".aac", ".m4a", ".wma")  # these get a message
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    )
    if not found:
        raise click.ClickException(f"{path} holds no audio files")
    return found


@contextmanager
def named_errors(action: str, path: Path) -> Iterator[None]:
    """Turns an error of the system or of libsndfile into "cannot ACTION PATH: cause"."""
    try:
        yield
    except OSError as error:
        raise click.ClickException(f"cannot {action} {path}: {error.strerror or error}") from None
    except soundfile.LibsndfileError as error:
        raise click.ClickException(f"cannot {action} {path}: {error.error_string}") from None


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    def refusal(cause: str) -> click.ClickException:
        return click.ClickException(f"cannot read {path}: {cause}")

    if path.suffix.lower() == ".raw":
        raise refusal("a raw file does not say its rate and sample format")
    with named_errors("read", path):
        if path.is_fifo():
            raise refusal("it is a pipe; save the audio to a file first")
    # Python opens it too, since libsndfile calls every refusal by the system a "System error".
    with (
        named_errors("read", path),
        path.open("rb"),
        soundfile.SoundFile(os.fsencode(path)) as file,
    ):
        if file.frames == _UNKNOWN_LENGTH:
            raise refusal("its header does not say how long it is")
        if "detection failed" in file.extra_info:  # libsndfile would go on, and return noise
            raise refusal("its header gives two different sizes for a sample")
        yield file
