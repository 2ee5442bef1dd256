"""All of a file that is not its audio, as the bytes that hold it."""

import os
from dataclasses import dataclass
from typing import BinaryIO


@dataclass(frozen=True)
class Block:
    """A chunk, a tag or the like, with its header."""

    data: bytes
    trails: bool = False  #: whether it comes after the audio


@dataclass(frozen=True)
class Wrapping:
    family: str = ""  #: files of one family can take each other's blocks
    blocks: tuple[Block, ...] = ()
    peculiar: tuple[str, ...] = ()  #: names for what is in the blocks and no other family holds
    stray: tuple[str, ...] = ()  #: names for what is in no block, and so cannot be copied
    fault: str = ""  #: what is wrong with the file, as in "is cut short"
    doubt: str = ""  #: what may be wrong with it

    def part(self, *, trailing: bool) -> bytes:
        return b"".join(block.data for block in self.blocks if block.trails == trailing)


def size_of(file: BinaryIO) -> int:
    return file.seek(0, os.SEEK_END)


def read_at(file: BinaryIO, start: int, size: int) -> bytes:
    """No more than is there, whatever size a damaged header claims."""
    size = min(size, size_of(file) - start)
    if start < 0 or size <= 0:
        return b""
    file.seek(start)
    return file.read(size)


def copy(source: BinaryIO, start: int, stop: int, target: BinaryIO) -> None:
    for position in range(start, stop, 1 << 20):
        target.write(read_at(source, position, min(1 << 20, stop - position)))
