"""Remove background noise from the microphone as it is heard, or from a file.

With no arguments this plays the default input to the default output until Ctrl-C. It needs
`pip install sounddevice`, and headphones. With NOISY and CLEANED, the same callback runs on a file.
"""

import contextlib
import threading
from pathlib import Path

import click
import numpy as np
import soundfile
from numpy.typing import NDArray

import phasefast as pf

BLOCK = 256


class Denoiser:
    """A sounddevice callback. Its blocks are `(samples, channels)`."""

    def __init__(self, rate: int, channels: int) -> None:
        hop = 2 ** round(np.log2(0.008 * rate))
        self._stream = pf.stream.Separator(
            pf.stream.NoiseTracker(rate, hop),
            2,
            lookahead=0,
            channels=channels,
            dtype="float32",
            n_fft=4 * hop,
            win_length=2 * hop,
            hop_length=hop,
        )
        self._sources = np.empty((2, channels, BLOCK), "float32")
        self.latency = self._stream.latency

    def __call__(
        self, indata: NDArray[np.float32], outdata: NDArray[np.float32], *_: object
    ) -> None:
        speech, _noise = self._stream.process(indata.T, out=self._sources[..., : len(indata)])
        outdata[:] = speech.T

    def flush(self) -> NDArray[np.float32]:
        return self._stream.flush()[0].T


def run_live(rate: int) -> None:
    import sounddevice

    denoiser = Denoiser(rate, 1)
    with sounddevice.Stream(rate, BLOCK, channels=1, dtype="float32", callback=denoiser):
        click.echo(f"Denoising, {1000 * denoiser.latency / rate:.0f} ms late. Ctrl-C stops.")
        with contextlib.suppress(KeyboardInterrupt):
            threading.Event().wait()


def run_file(noisy: Path, cleaned: Path) -> None:
    with (
        soundfile.SoundFile(noisy) as source,
        soundfile.SoundFile(
            cleaned, "x", source.samplerate, source.channels, "FLOAT", format="WAV"
        ) as sink,
    ):
        denoiser = Denoiser(source.samplerate, source.channels)
        early = denoiser.latency  # the samples to drop, so that the files line up
        for indata in source.blocks(BLOCK, dtype="float32", always_2d=True):
            outdata = np.empty_like(indata)
            denoiser(indata, outdata)
            sink.write(outdata[early:])
            early = max(early - len(outdata), 0)
        sink.write(denoiser.flush()[early:])


@click.command(help=__doc__)
@click.argument("noisy", required=False, type=click.Path(True, dir_okay=False, path_type=Path))
@click.argument("cleaned", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--rate", default=48000, help="The sound card's sample rate.")
def main(noisy: Path | None, cleaned: Path | None, rate: int) -> None:
    if noisy is None:
        return run_live(rate)
    if cleaned is None or cleaned.suffix.lower() != ".wav" or cleaned.exists():
        raise click.UsageError("CLEANED must be the name of a new .wav file")
    try:
        run_file(noisy, cleaned)
    except soundfile.LibsndfileError as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
