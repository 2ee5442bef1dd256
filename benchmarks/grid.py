"""The sizes that are timed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import phasefast as pf

#: From least to most. "quick" leaves out the long signals of the iterative methods.
GRIDS = ("smoke", "quick", "full")

FRAMINGS = [(256, 64), (400, 160), (512, 128), (960, 480), (1024, 256), (2048, 512), (4096, 1024)]

#: Other frames that people use: 16 to 64 ms at 16, 44.1 and 48 kHz, and round numbers.
OTHER_SIZES = [320, 384, 441, 480, 640, 768, 800, 882, 1000, 1200, 1536, 1764, 1920, 2000, 3072]

#: The first word of each case whose size was drawn.
FRESH = "fresh"


@dataclass(frozen=True)
class Case:
    signal: str
    shape: tuple[int, ...]
    n_fft: int
    hop_length: int
    order: str = "F"  #: of spectrograms: each frame contiguous, as `stft` gives them, or "C"

    def __str__(self) -> str:
        return f"{self.signal}, {self.n_fft}/{self.hop_length}{', C order' * (self.order == 'C')}"

    @property
    def framing(self) -> dict[str, int]:
        return {"n_fft": self.n_fft, "hop_length": self.hop_length}

    def spectrogram(self, x: NDArray[np.floating]) -> NDArray[np.complexfloating]:
        S = pf.stft(x, **self.framing)
        return np.ascontiguousarray(S) if self.order == "C" else S


@dataclass(frozen=True)
class Clip:
    """What is rotated."""

    name: str
    shape: tuple[int, ...]
    new_lengths: bool = False  #: each call takes another part of it

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Grid:
    name: str
    seed: int

    def cases(self, iterative: bool) -> list[Case]:
        if self.name == "smoke":
            return [Case("smoke", (2, 3000), 256, 64)]
        short = {"1 s": (16_000,), "stereo 5 s": (2, 80_000)}
        long = {"64 clips": (64, 16_000), "3 min": (180 * (16_000 if iterative else 44_100),)}
        signals = short if iterative and self.name == "quick" else short | long
        cases = [Case(*signal, *framing) for signal in signals.items() for framing in FRAMINGS]
        rng = np.random.default_rng(self.seed)
        for n_fft in rng.choice(OTHER_SIZES, 5, replace=False).tolist():
            shape = int(rng.integers(1, 4)), int(rng.integers(12_000, 100_000))
            name = f"{FRESH} {shape[0]}x{shape[1]}"
            cases.append(Case(name, shape, n_fft, n_fft // int(rng.choice([2, 4]))))
        if iterative:  # they copy a spectrogram once, so the orders differ little, and alternate
            cases[1::2] = [Case(**vars(case) | {"order": "C"}) for case in cases[1::2]]
        return cases

    def clips(self) -> list[Clip]:
        drawn = np.random.default_rng(self.seed).integers(1000, [4000, 50_000, 500_000]).tolist()
        clips = [
            Clip("16,000", (16_000,)),
            Clip("132,300", (132_300,)),
            Clip("a prime", (100_003,)),
            Clip("64 clips", (64, 16_000)),
            Clip("3 min", (180 * 44_100,)),
            Clip("new lengths", (60_000,), new_lengths=True),
            *(Clip(f"{FRESH} {length:,}", (length,)) for length in drawn),
        ]
        return clips[:1] if self.name == "smoke" else clips

    def factorizations(self) -> list[tuple[int, int, int]]:
        """n_fft, samples and components."""
        sizes = [(512, 16000, 8), (512, 160000, 20), (2048, 220500, 16), (4096, 441000, 50)]
        return sizes[:1] if self.name == "smoke" else sizes


def noise(*shape: int, dtype: str = "float32") -> NDArray[np.floating]:
    return np.random.default_rng(0).standard_normal(shape, dtype)
