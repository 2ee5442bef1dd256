"""From the suite's timings to ratios."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import geometric_mean
from typing import NamedTuple

from grid import FRESH
from report import table

from phasefast import _core

OURS, REFERENCE = "phasefast", "reference"

#: The widest instruction set, float32 and one thread, which is also how the peers run.
DEFAULT = "default"

#: The mean and the least ratio to the fastest peer that each call aims for.
GOALS = {
    "stft": (3, 2),
    "istft": (8, 5),
    "spectrogram": (3, 2),
    "melspectrogram": (3, 2),
    "griffinlim": (12, 8),
    "rotate": (3, 2),
    "hilbert": (3, 2),
    "misi": (10, 6),
    "online_misi": (20, 6),
    "sinusoidal_phase": (10, 3),
    "pu_iter": (10, 3),
    "wiener": (10, 3),
    "wiener, on an STFT": (10, 3),
    "anisotropic_wiener": (10, 3),
    "consistent_wiener": (10, 3),
    "PGHI": (5, 2),
    "nmf.decompose": (3, 2),
}

#: Other libraries have these calls. For the rest, the numpy reference counts as a peer too.
COMMON_CALLS = ("stft", "istft", "griffinlim", "rotate", "hilbert")


def variants() -> list[str]:
    available = _core.available()
    narrower = available[: available.index(_core.instruction_set)]
    return [DEFAULT, *reversed(narrower), "float64", "2 threads"]


class Timing(NamedTuple):
    call: str
    case: str
    contender: str
    variant: str
    seconds: float
    peak_bytes: int | None


@dataclass
class Race:
    """One call on one case."""

    call: str
    case: str
    ours: dict[str, Timing] = field(default_factory=dict)  #: by variant
    others: dict[str, Timing] = field(default_factory=dict)  #: by contender

    @property
    def fresh(self) -> bool:
        return self.case.startswith(FRESH)

    @property
    def peer(self) -> Timing | None:
        """The fastest."""
        barred = REFERENCE if self.call in COMMON_CALLS else None
        peers = (timing for name, timing in self.others.items() if name != barred)
        return min(peers, key=lambda timing: timing.seconds, default=None)

    def ratio(self, other: Timing, variant: str = DEFAULT) -> float:
        return other.seconds / self.ours[variant].seconds


def races(timings: Iterable[Timing]) -> dict[str, list[Race]]:
    """By call, those with goals first."""
    found: dict[str, dict[str, Race]] = defaultdict(dict, {call: {} for call in GOALS})
    for timing in timings:
        race = found[timing.call].setdefault(timing.case, Race(timing.call, timing.case))
        if timing.contender == OURS:
            race.ours[timing.variant] = timing
        else:
            race.others[timing.contender] = timing
    timed = {call: [r for r in cases.values() if r.ours] for call, cases in found.items()}
    return {call: cases for call, cases in timed.items() if cases}


def figure(ratio: float, goal: float = 0) -> str:
    """In bold if it misses its goal."""
    text = f"{ratio:.{1 if ratio < 99.95 else 0}f}"
    return f"**{text}**" if ratio < goal else text


def mean_and_worst(ratios: list[float], goals: tuple[float, float] = (0, 0)) -> str:
    if not ratios:
        return ""
    return f"{figure(geometric_mean(ratios), goals[0])} / {figure(min(ratios), goals[1])}"


def speed_table(timings: Iterable[Timing]) -> str:
    rows = []
    for call, cases in races(timings).items():
        ratios = [(race.ratio(race.peer), race) for race in cases if race.peer]
        if not ratios:
            continue
        goals = GOALS.get(call, (0, 0))
        _, worst = min(ratios, key=lambda pair: pair[0])
        references = [r.ratio(r.others[REFERENCE]) for r in cases if REFERENCE in r.others]
        rows.append(
            [
                f"`{call}`",
                "{} / {}".format(*goals) if call in GOALS else "",
                mean_and_worst([ratio for ratio, race in ratios if not race.fresh], goals),
                mean_and_worst([ratio for ratio, race in ratios if race.fresh], (0, goals[1])),
                mean_and_worst(references),
                f"{worst.case}; {worst.peer.contender}",
            ]
        )
    return table(["Call", "Goal", "Grid", "Fresh sizes", "Reference", "Worst case and peer"], rows)
