"""Prints what the streaming denoiser gains in SI-SDR, on each SPEECH file with each --noise."""

from __future__ import annotations

from pathlib import Path

import click
import numpy as np
import soundfile
from numpy.typing import NDArray
from report import print_table, slashed
from scipy.signal import resample_poly

import phasefast as pf

RATE, SECONDS = 16000, 8
FRAMING = {"n_fft": 512, "win_length": 256, "hop_length": 128}
SETTINGS = {
    "Wiener filter, no phase recovery": {"method": "wiener"},
    "online MISI, lookahead 0": {"lookahead": 0},
    "online MISI, lookahead 1": {"lookahead": 1},
}


def read(path: Path) -> NDArray[np.float32]:
    """Mono, at unit level, and repeated or cut to the one length."""
    samples, rate = soundfile.read(path, always_2d=True)
    samples = np.resize(resample_poly(samples.mean(1), RATE, rate), RATE * SECONDS)
    return (samples / samples.std()).astype(np.float32)


def gain(speech: NDArray[np.float32], noise: NDArray[np.float32], **settings: object) -> float:
    stream = pf.stream.Separator(pf.stream.NoiseTracker(), 2, **settings, **FRAMING)
    estimate = np.r_[stream.process(speech + noise)[0], stream.flush()[0]][stream.latency :]
    return float(pf.metrics.si_sdr(speech, estimate) - pf.metrics.si_sdr(speech, speech + noise))


AUDIO = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command(help=__doc__)
@click.argument("speech", nargs=-1, required=True, type=AUDIO)
@click.option("--noise", "noises", multiple=True, required=True, type=AUDIO)
def main(speech: tuple[Path, ...], noises: tuple[Path, ...]) -> None:
    talkers, backgrounds = [read(path) for path in speech], [read(path) for path in noises]
    rows = []
    for name, settings in SETTINGS.items():
        gains = np.mean(
            [
                [
                    [gain(s, n * 10 ** (-snr / 20), **settings) for snr in (0, 5)]
                    for n in backgrounds
                ]
                for s in talkers
            ],
            axis=0,
        )
        rows.append([name, *map(slashed, (*gains, gains.mean(0)))])
    header = ["Method", *(path.stem for path in noises), "mean"]
    print_table("Gain in dB, at an SNR of 0 / 5 dB", header, rows)


if __name__ == "__main__":
    main()
