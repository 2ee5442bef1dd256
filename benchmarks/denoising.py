"""Prints what the streaming denoiser gains in SI-SDR, on each SPEECH file with each --noise."""

from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray
from recordings import FILE, resampled
from report import print_numbers, slashed

import phasefast as pf

RATE, SECONDS, SNRS = 16000, 8, (0, 5)
FRAMING = {"n_fft": 512, "win_length": 256, "hop_length": 128}
SETTINGS = {
    "Wiener filter, no phase recovery": {"method": "wiener"},
    "online MISI, lookahead 0": {"lookahead": 0},
    "online MISI, lookahead 1": {"lookahead": 1},
}


def gain(speech: NDArray[np.float32], noise: NDArray[np.float32], **settings: object) -> float:
    stream = pf.stream.Separator(pf.stream.NoiseTracker(), 2, **settings, **FRAMING)
    estimate = np.r_[stream.process(speech + noise)[0], stream.flush()[0]][stream.latency :]
    return float(pf.metrics.si_sdr(speech, estimate) - pf.metrics.si_sdr(speech, speech + noise))


@click.command(help=__doc__)
@click.argument("speech", nargs=-1, required=True, type=FILE)
@click.option("--noise", "noises", multiple=True, required=True, type=FILE)
def main(speech: tuple[Path, ...], noises: tuple[Path, ...]) -> None:
    talkers, backgrounds = ([resampled(p, RATE, SECONDS) for p in ps] for ps in (speech, noises))
    rows = {}
    for name, settings in SETTINGS.items():
        gains = [
            [np.mean([gain(s, n * 10 ** (-snr / 20), **settings) for s in talkers]) for snr in SNRS]
            for n in backgrounds
        ]
        rows[name] = [*gains, np.mean(gains, 0)]
    title = f"Gain in dB, at an SNR of {slashed(SNRS, 0)} dB"
    print_numbers(title, [*(path.stem for path in noises), "mean"], rows)


if __name__ == "__main__":
    main()
