"""Remove background noise from the microphone as it is heard, or from a file.

With no arguments this plays the default input to the default output until Ctrl-C. It needs
`pip install sounddevice`, and headphones. With NOISY and CLEANED, the same callback runs on a file.

The speech is estimated by --network if that is given, and otherwise by tracking the noise.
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
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def behind_network(path: Path, rate: int, channels: int) -> pf.stream.Separator:
    from onnx_estimators import Gtcrn

    if rate != Gtcrn.RATE:
        raise click.ClickException(f"GTCRN needs {Gtcrn.RATE} Hz, but the audio is at {rate} Hz")
    framing = {"n_fft": Gtcrn.N_FFT, "hop_length": Gtcrn.HOP, "window": "sqrt_hann"}
    network = Gtcrn(path, channels)
    return pf.stream.Separator(
        network, 1, residual=True, lookahead=0, channels=channels, dtype="float32", **framing
    )


class Denoiser:
    """A sounddevice callback. Its blocks are `(samples, channels)`."""

    def __init__(self, network: Path | None, rate: int, channels: int) -> None:
        self._stream = (
            behind_network(network, rate, channels)
            if network
            else pf.stream.Denoiser(rate, channels=channels, dtype="float32")
        )
        self._stream.process(np.zeros((channels, rate // 10), "float32"))  # first calls are slow
        self._stream.reset()
        self._sources = np.empty((2, channels, BLOCK), "float32")
        self.latency = self._stream.latency

    def __call__(
        self, indata: NDArray[np.float32], outdata: NDArray[np.float32], *_: object
    ) -> None:
        if isinstance(self._stream, pf.stream.Denoiser):
            self._stream.process(indata.T, out=outdata.T)
        else:
            speech, _noise = self._stream.process(indata.T, out=self._sources[..., : len(indata)])
            outdata[:] = speech.T

    def flush(self) -> NDArray[np.float32]:
        rest = self._stream.flush()
        return (rest if isinstance(self._stream, pf.stream.Denoiser) else rest[0]).T


def run_live(network: Path | None, rate: int) -> None:
    import sounddevice

    denoiser = Denoiser(network, rate, 1)
    with sounddevice.Stream(rate, BLOCK, channels=1, dtype="float32", callback=denoiser):
        click.echo(f"Denoising, {1000 * denoiser.latency / rate:.0f} ms late. Ctrl-C stops.")
        with contextlib.suppress(KeyboardInterrupt):
            threading.Event().wait()


def run_file(network: Path | None, noisy: Path, cleaned: Path) -> None:
    info = soundfile.info(noisy)
    denoiser = Denoiser(network, info.samplerate, info.channels)
    with (
        soundfile.SoundFile(noisy) as source,
        soundfile.SoundFile(
            cleaned, "x", info.samplerate, info.channels, "FLOAT", format="WAV"
        ) as sink,
    ):
        early = denoiser.latency  # the samples to drop, so that the files line up
        for indata in source.blocks(BLOCK, dtype="float32", always_2d=True):
            outdata = np.empty_like(indata)
            denoiser(indata, outdata)
            sink.write(outdata[early:])
            early = max(early - len(outdata), 0)
        sink.write(denoiser.flush()[early:])


@click.command(help=__doc__)
@click.argument("noisy", required=False, type=FILE)
@click.argument("cleaned", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--network", type=FILE, help="GTCRN's streaming ONNX file. It needs onnxruntime.")
@click.option("--rate", type=int, help="The sound card's: 48000 Hz, or 16000 with a network.")
def main(noisy: Path | None, cleaned: Path | None, network: Path | None, rate: int | None) -> None:
    if noisy is None:
        return run_live(network, rate or (16000 if network else 48000))
    if cleaned is None or cleaned.suffix.lower() != ".wav" or cleaned.exists():
        raise click.UsageError("CLEANED must be the name of a new .wav file")
    try:
        run_file(network, noisy, cleaned)
    except soundfile.LibsndfileError as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
