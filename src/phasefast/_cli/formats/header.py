"""What a library learns on opening a file, and how it says that it cannot go on."""

from dataclasses import dataclass

from phasefast._cli.encoding import Encoding

INCOMPLETE = "only part of it reached the disk, which may be full"


@dataclass(frozen=True)
class Header:
    encoding: Encoding
    length: int  #: in samples; an estimate, or 0, unless `is_stated`
    is_stated: bool = True
    others: tuple[str, ...] = ()  #: names for the streams beside the audio and its covers


class FormatError(Exception):
    """A library's refusal. Its text is the cause."""
