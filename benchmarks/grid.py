"""The sizes that are timed. `--grid` chooses how many of them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

#: From least to most. Each has the sizes of those before it, but for "smoke".
GRIDS = ("smoke", "quick", "full")

FRAMINGS = [(256, 64), (400, 160), (512, 128), (960, 480), (1024, 256), (2048, 512), (4096, 1024)]

#: The shapes of the signals, and for each the least grid that has it in a transform's benchmark
#: and in an iterative method's.
SIGNALS = {
    "1s": ((16_000,), "quick", "quick"),
    "stereo-5s": ((2, 80_000), "quick", "quick"),
    "batch-64x1s": ((64, 16_000), "quick", "full"),
    "3min": ((180 * 44_100,), "quick", None),
    "3min-16k": ((180 * 16_000,), None, "full"),
}


@dataclass(frozen=True)
class Case:
    signal: str
    shape: tuple[int, ...]
    n_fft: int
    hop_length: int

    def __str__(self) -> str:
        return f"{self.n_fft}/{self.hop_length} {self.signal}"

    @property
    def framing(self) -> dict[str, int]:
        return {"n_fft": self.n_fft, "hop_length": self.hop_length}


def cases(grid: str, iterative: bool) -> list[Case]:
    if grid == "smoke":
        return [Case("smoke", (2, 3000), 256, 64)]
    return [
        Case(name, shape, *framing)
        for name, (shape, *least) in SIGNALS.items()
        if least[iterative] in GRIDS[: GRIDS.index(grid) + 1]
        for framing in FRAMINGS
    ]


def noise(*shape: int, dtype: str = "float32") -> NDArray[np.floating]:
    return np.random.default_rng(0).standard_normal(shape, dtype)
