"""Measuring a signal that passes by in blocks."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from phasefast._runtime.arrays import Array


@dataclass
class Meter:
    length: int = 0  #: in samples of one channel
    lowest: float = 0.0
    highest: float = 0.0
    energy: float = 0.0  #: the mean over the channels

    @property
    def peak(self) -> float:
        return max(-self.lowest, self.highest)

    @property
    def rms(self) -> float:
        return math.sqrt(self.energy / self.length)

    def add(self, block: Array) -> None:
        lowest, highest = float(block.min(initial=0)), float(block.max(initial=0))
        self.length += block.shape[1]
        self.lowest, self.highest = min(self.lowest, lowest), max(self.highest, highest)
        if not 1e-12 < max(-lowest, highest) < 1e12:  # the squares would leave float32's range
            block = block.astype(np.float64)
        self.energy += float(np.square(block).sum()) / len(block)

    def watch(self, blocks: Iterable[Array]) -> Iterator[Array]:
        """Measures these blocks, and forgets any before them."""
        self.length, self.lowest, self.highest, self.energy = 0, 0.0, 0.0, 0.0
        for block in blocks:
            self.add(block)
            yield block
