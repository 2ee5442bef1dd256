"""Prints the time that each stream takes for a block, against the block's deadline."""

import gc
import importlib.util
import time
from collections.abc import Callable, Iterator, Sequence

import click
import numpy as np
from grid import noise
from numpy.typing import NDArray
from report import table
from scipy import fft

import phasefast as pf
from phasefast._separation.misi import OnlineSettings
from phasefast._transform.framing import Framing
from phasefast.reference._misi import OnlineMisi
from phasefast.reference._transform import frame_window

type Block = NDArray[np.float32]
type Process = Callable[[Block], object]

BLOCKS, SECONDS = (32, 128, 1024), 1.0
TALKERS = {"n_fft": 512, "win_length": 256, "hop_length": 128}
STEMS = {"n_fft": 4096, "hop_length": 1024}


class Replay:
    """An estimator that costs next to nothing: it replays the magnitudes of some noise."""

    def __init__(self, shape: tuple[int, ...], framing: dict[str, int]) -> None:
        V = np.abs(pf.stft(noise(*shape, 16 * framing["n_fft"]), **framing))
        self._frames, self._next = [V[..., t : t + 1] for t in range(V.shape[-1])], 0

    def __call__(self, frames: NDArray[np.complex64]) -> Block:
        self._next = (self._next + 1) % len(self._frames)
        return self._frames[self._next]


def by_hops(hop_length: int, process_hop: Process) -> Process:
    """For code that takes one hop at a time."""
    waiting: list[Block] = []

    def process(block: Block) -> object:
        if block.shape[-1] == hop_length and not waiting:
            return process_hop(block)
        samples = np.concatenate([*waiting, block], axis=-1)
        whole = samples.shape[-1] // hop_length * hop_length
        waiting[:] = [samples[..., whole:]]
        return [process_hop(samples[..., i : i + hop_length]) for i in range(0, whole, hop_length)]

    return process


def in_numpy(options: dict[str, int], change: Callable[[NDArray], NDArray | None]) -> Process:
    """A streaming STFT and inverse around `change`, which sees `(..., 1, bins)`."""
    framing = Framing.of(**options)
    window, hop = frame_window(framing, np.dtype("float32")), framing.hop_length
    dual = window / np.tile((window**2).reshape(-1, hop).sum(0), framing.n_fft // hop)
    state: dict[str, NDArray] = {}

    def slide(name: str, new: NDArray) -> NDArray:
        if name not in state:
            state[name] = np.zeros((*new.shape[:-1], framing.n_fft), "float32")
        state[name] = np.concatenate([state[name][..., hop:], new], axis=-1)
        return state[name]

    def process_hop(samples: Block) -> object:
        spectra = change(fft.rfft(slide("input", samples) * window)[..., None, :])
        if spectra is None:
            return None
        frame = fft.irfft(spectra[..., 0, :]) * dual
        sums = slide("output", np.zeros_like(frame[..., :hop]))
        sums += frame
        return sums[..., :hop]

    return by_hops(hop, process_hop)


def separators(shape: tuple[int, ...], framing: dict[str, int]) -> Iterator[tuple[str, Process]]:
    channels = shape[1] if len(shape) > 1 else None
    stream = pf.stream.Separator(Replay(shape, framing), shape[0], channels=channels, **framing)
    yield "phasefast", stream.process

    processor = OnlineMisi(Framing.of(**framing), OnlineSettings.of(1), residual=False)
    estimator, pushed = Replay(shape, framing), []

    def separate(X: NDArray) -> NDArray | None:
        processor.push(X, estimator(X).swapaxes(-1, -2))
        return processor.pop() if pushed else pushed.append(True)

    yield "reference", in_numpy(framing, separate)


def round_trips() -> Iterator[tuple[str, Process]]:
    framing = {"n_fft": 512, "hop_length": 128}
    forward, back = pf.stream.STFT(**framing), pf.stream.ISTFT(**framing)
    yield "phasefast", lambda block: back.process(forward.process(block))
    yield "reference", in_numpy(framing, lambda X: X)
    if importlib.util.find_spec("pyroomacoustics"):
        import pyroomacoustics as pra

        window = pra.hann(512)
        dual = pra.transform.stft.compute_synthesis_window(window, 128)
        peer = pra.transform.STFT(512, 128, window, dual, precision="single")
        yield "pyroomacoustics", by_hops(128, lambda hop: peer.synthesis(peer.analysis(hop)))


def denoisers() -> Iterator[tuple[str, Process]]:
    yield "phasefast", pf.stream.Separator(pf.stream.NoiseTracker(), 2, **TALKERS).process


def rotators() -> Iterator[tuple[str, Process]]:
    yield "phasefast", pf.stream.Rotator(1, 48000, channels=2).process


#: The sample rate, the axes of a block before time, and the contenders.
SCENES = {
    "two talkers": (16000, (), lambda: separators((2,), TALKERS)),
    "four stereo stems": (44100, (2,), lambda: separators((4, 2), STEMS)),
    "STFT and back": (16000, (), round_trips),
    "denoiser": (16000, (), denoisers),
    "stereo rotator": (48000, (2,), rotators),
}


def block_times(process: Process, blocks: list[Block], seconds: float) -> NDArray[np.float64]:
    for block in blocks:
        process(block)
    times, clock = [], time.perf_counter
    end = clock() + seconds
    while clock() < end:
        for block in blocks:
            start = clock()
            process(block)
            times.append(clock() - start)
    return np.array(times)


def deadline_table(sizes: Sequence[int] = BLOCKS, seconds: float = SECONDS) -> str:
    """Times in µs. The real-time factor is the deadline over the mean."""
    rows = []
    gc.disable()  # as an audio application would, around its callback
    for scene, (rate, leading, contenders) in SCENES.items():
        for size in sizes:
            blocks, deadline = list(noise(max(4096 // size, 1), *leading, size)), 1e6 * size / rate
            for library, process in contenders():
                times = 1e6 * block_times(process, blocks, seconds)
                cells = [f"{t:.1f}" for t in np.percentile(times, [50, 99.9, 100])]
                factor = f"{deadline / times.mean():.0f}"
                rows.append([scene, str(size), f"{deadline:.0f}", library, *cells, factor])
    gc.enable()
    times = "Median", "99.9%", "Worst"
    return table(["Stream", "Block", "Deadline", "Library", *times, "Real-time factor"], rows)


@click.command(help=__doc__)
@click.option("--block", "sizes", multiple=True, default=BLOCKS, help="May be repeated.")
@click.option("--seconds", default=SECONDS, help="How long to time each row.")
def main(sizes: tuple[int, ...], seconds: float) -> None:
    click.echo(f"{deadline_table.__doc__}\n\n{deadline_table(sizes, seconds)}")


if __name__ == "__main__":
    main()
