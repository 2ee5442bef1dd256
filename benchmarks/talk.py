"""Repeats the tables of Paul Magron's talk "Contributions to phase-aware audio source separation"
(2022) on the songs in FOLDERS, beside the talk's own figures. Those are for DSD100, so unless that
is what FOLDERS hold, compare the orders and not the values.
"""

from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
from methods import METHODS, Samples
from protocol import KINDS, MixtureSet
from report import print_table, slashed
from scoring import load_sets, problems, takes_recordings

import phasefast as pf

#: Takes the stems, their magnitudes and the framing.
type Trial = Callable[[Samples, Samples, dict[str, int]], Samples]


def blind(name: str) -> Trial:
    return lambda stems, V, framing: METHODS[name].separate(stems.sum(0), V, **framing)


def pu_iter(init: str, onset_phase: str) -> Trial:
    def trial(stems: Samples, V: Samples, framing: dict[str, int]) -> Samples:
        phase = np.angle(pf.stft(stems, **framing)) if onset_phase == "true" else onset_phase
        return pf.pu_iter(stems.sum(0), V, init=init, onset_phase=phase, rng=0, **framing)

    return trial


#: Each row's trial, and the talk's SDR, SIR and SAR if it has them.
ROWS: dict[str, tuple[Trial, tuple[float, ...]]] = {
    "mixture's phase": (blind("mixture's phase"), (7.5, 13.7, 8.9)),
    "PU-Iter, random, true onset phases": (pu_iter("random", "true"), (9.5, 22.8, 9.7)),
    "PU-Iter, sinusoidal, true onset phases": (pu_iter("sinusoidal", "true"), (13.6, 31.0, 13.7)),
    "PU-Iter, random, mixture's onset phases": (pu_iter("random", "mixture"), ()),
    "PU-Iter, sinusoidal, mixture's onset phases": (pu_iter("sinusoidal", "mixture"), ()),
    "PU-Iter, sinusoidal, repeated onsets": (pu_iter("sinusoidal", "repeated"), ()),
    "Wiener": (blind("Wiener"), (8.5, 19.1, 9.1)),
    "anisotropic Wiener": (blind("anisotropic Wiener"), (9.7, 21.9, 10.1)),
    "consistent Wiener": (blind("consistent Wiener"), ()),
    "consistent anisotropic Wiener": (blind("consistent anisotropic Wiener"), ()),
}


def ratios(mixtures: MixtureSet, kind: str, seed: int) -> tuple[dict[str, Samples], float]:
    """Each row's mean SDR, SIR and SAR; and the share of frames that are onsets."""
    found: dict[str, list[Samples]] = {name: [] for name in ROWS}
    onsets = []
    for stems, V in problems(mixtures, kind, seed):
        heard = stems.any(-1)
        onsets.extend(pf.detect_onsets(V[heard]).mean(-1))
        for name, (trial, _) in ROWS.items():
            estimates = trial(stems, V, mixtures.framing)
            found[name].append(np.array(pf.metrics.si_bss_eval(stems[heard], estimates[heard])))
    return {name: np.hstack(parts).mean(1) for name, parts in found.items()}, np.mean(onsets)


@click.command(help=__doc__)
@takes_recordings
@click.option("--kind", default="exact", type=click.Choice(KINDS), help="Of magnitudes.")
def main(folders: tuple[Path, ...], later: float, seed: int, kind: str) -> None:
    for mixtures in load_sets(folders, later):
        ours, onsets = ratios(mixtures, kind, seed)
        print_table(
            f"SDR / SIR / SAR in dB, on {mixtures.name}; {onsets:.0%} of the frames are onsets",
            ["Method", f"Here, {kind} magnitudes", "The talk, on DSD100"],
            ([name, slashed(ours[name]), slashed(talk)] for name, (_, talk) in ROWS.items()),
        )


if __name__ == "__main__":
    main()
