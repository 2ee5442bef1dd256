"""The most memory that some code takes, by Linux's count of resident pages."""

import ctypes
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Peak:
    bytes: int | None = None  #: beyond what was in use before; None without Linux and glibc


@contextmanager
def peak_memory() -> Iterator[Peak]:
    peak = Peak()
    if platform.libc_ver()[0] != "glibc":
        yield peak
        return
    ctypes.CDLL(None).malloc_trim(0)  # or freed pages would be used again, unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = _high_water_mark()
    yield peak
    peak.bytes = _high_water_mark() - before


def _high_water_mark() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
