"""Times `pf.torch`, forward and backward together, beside each peer that is installed.

The contenders take turns on each case, on one thread, and each keeps its shortest time. The tables
give how many times as fast phasefast is: the geometric mean over the cases, and the worst.
"""

import importlib.util
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean

import click
import torch
from grid import GRIDS, Case, Grid, noise
from peak_memory import peak_memory
from torch import Tensor

import phasefast as pf

OURS, RATE, N_MELS, N_ITER = "phasefast", 16_000, 80, 5

#: An input, and each contender's function of it.
type Race = tuple[Tensor, dict[str, Callable[[Tensor], Tensor]]]


def installed(name: str) -> bool:
    return importlib.util.find_spec(name) is not None


def transform(call: str, case: Case, device: str) -> Race:
    x, length = torch.from_numpy(noise(*case.shape)).to(device), case.shape[-1]
    window = torch.hann_window(case.n_fft, device=device)
    framing, mel = case.framing, {"n_mels": N_MELS, "pad_mode": "reflect", **case.framing}
    weights = torch.from_numpy(pf.mel_filterbank(sr=RATE, n_fft=case.n_fft, n_mels=N_MELS)).to(x)

    def stft(module, x):
        return module.stft(x, **framing, window=window, return_complex=True)

    def istft(module, spectra):
        return module.istft(spectra, **framing, window=window, length=length)

    def power(x):
        """As torchaudio computes it."""
        return stft(torch, x).abs().pow(2)

    ours, torchs = {
        "stft": (partial(stft, pf.torch), partial(stft, torch)),
        "istft": (partial(istft, pf.torch), partial(istft, torch)),
        "spectrogram": (partial(pf.torch.spectrogram, pad_mode="reflect", **framing), power),
        "melspectrogram": (
            partial(pf.torch.melspectrogram, sr=RATE, **mel),
            lambda x: (power(x).mT @ weights.mT).mT,
        ),
    }[call]
    contenders = {OURS: ours, "torch": torchs}
    if installed("specux") and device == "cpu":
        import specux

        specux.set_num_threads(1)
        contenders["specux"] = {
            "stft": partial(specux.stft, **framing),
            "istft": partial(specux.istft, length=length, **framing),
            "spectrogram": partial(specux.stft, output="power", **framing),
            "melspectrogram": partial(specux.feature.melspectrogram, sr=RATE, **mel),
        }[call]
    return stft(torch, x) if call == "istft" else x, contenders


def misi(case: Case, device: str) -> Race:
    sources = torch.from_numpy(noise(2, *case.shape)).to(device)
    mixture, length = sources.sum(0), case.shape[-1]
    framing = {**case.framing, "window": torch.hann_window(case.n_fft, device=device)}

    def loop(magnitudes):
        signals = mixture.unsqueeze(0)
        for _ in range(N_ITER + 1):
            rows = signals.reshape(-1, length)
            spectra = torch.stft(rows, **framing, pad_mode="constant", return_complex=True)
            spectra = magnitudes * spectra.sgn().view(-1, *magnitudes.shape[1:])
            rows = torch.istft(spectra.flatten(0, -3), **framing, length=length)
            signals = rows.view_as(sources) + (mixture - rows.view_as(sources).sum(0)) / 2
        return signals

    ours = partial(pf.torch.misi, mixture, n_iter=N_ITER, **case.framing)
    return pf.torch.spectrogram(sources, power=1, **case.framing), {OURS: ours, "torch": loop}


def loss(shape: tuple[int, ...], device: str) -> Race:
    x, target = torch.from_numpy(noise(2, *shape)).to(device)
    contenders = {OURS: partial(pf.torch.MultiResolutionSTFTLoss(), y=target)}
    if installed("auraloss"):
        import auraloss

        contenders["auraloss"] = partial(auraloss.freq.MultiResolutionSTFTLoss(), y=target)
    return x, contenders


def races(call: str, grid: Grid, device: str) -> Iterator[tuple[str, Race]]:
    """Sizes as they are trained on: one short clip, batches, and two that the seed draws."""
    fresh = grid.cases(iterative=False)[-2:]
    cases = [
        Case("1 s", (16_000,), 512, 128),
        Case("8 x 32,768", (8, 32_768), 1024, 256),
        Case("16 x 1 s", (16, 16_000), 400, 160),
        Case("2 x 3 s", (2, 132_300), 2048, 512),
        Case("4 x 2 s", (4, 16_000), 256, 64),
        *fresh,
    ]
    if grid.name == "full":
        cases.append(Case("64 x 4 s", (64, 64_000), 512, 128))
    for case in fresh if grid.name == "smoke" else cases:
        if call == "MultiResolutionSTFTLoss":
            yield case.signal, loss((*(1, *case.shape)[-2:-1], 1, case.shape[-1]), device)
        else:
            yield str(case), misi(case, device) if call == "misi" else transform(call, case, device)


def both_passes(function: Callable[[Tensor], Tensor], x: Tensor) -> Callable[[], None]:
    """The gradient is laid out like the result, as it comes from an elementwise layer."""
    x = x.detach().requires_grad_()
    gradient = torch.randn_like(function(x))

    def run() -> None:
        torch.autograd.grad(function(x), x, gradient)
        if x.is_cuda:
            torch.cuda.synchronize()

    return run


def shortest_times(race: Race, seconds: float) -> dict[str, float]:
    runs = {name: both_passes(function, race[0]) for name, function in race[1].items()}
    best = dict.fromkeys(runs, float("inf"))
    clock = time.perf_counter if race[0].is_cuda else time.thread_time  # whatever else is running
    for _ in range(3):
        for name, run in runs.items():
            end = clock() + seconds / 3
            while (start := clock()) < end:
                run()
                best[name] = min(best[name], clock() - start)
    return best


def peak_megabytes(run: Callable[[], None], device: str) -> float:
    if device == "cpu":
        with peak_memory() as peak:
            run()
        return (peak.bytes or 0) / 1e6
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    run()
    return (torch.cuda.max_memory_allocated() - before) / 1e6


CALLS = "stft", "istft", "spectrogram", "melspectrogram", "MultiResolutionSTFTLoss", "misi"


@click.command(help=__doc__)
@click.argument("calls", nargs=-1, type=click.Choice(CALLS))
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu")
@click.option("--grid", type=click.Choice(GRIDS), default="quick", help="How many sizes to time.")
@click.option("--seed", default=0, help="Draws the sizes of the fresh cases.")
@click.option("--seconds", default=0.1, help="For each contender on each case.")
def main(calls: tuple[str, ...], device: str, grid: str, seed: int, seconds: float) -> None:
    torch.set_num_threads(1)
    ratios: dict[tuple[str, str], list[float]] = {}
    for call in calls or CALLS:
        for case, race in races(call, Grid(grid, seed), device):
            times = shortest_times(race, seconds)
            click.echo(
                f"{call}, {case}: " + ", ".join(f"{n} {1e3 * t:.3f} ms" for n, t in times.items())
            )
            for name in sorted(times.keys() - {OURS}):
                ratios.setdefault((call, name), []).append(times[name] / times[OURS])
    click.echo("\n| Call | Peer | Mean | Worst |\n|---|---|---|---|")
    for (call, name), values in ratios.items():
        click.echo(f"| `{call}` | {name} | {geometric_mean(values):.1f} | {min(values):.1f} |")
    if "MultiResolutionSTFTLoss" in (calls or CALLS):
        x, contenders = loss((8, 1, 32_768), device)
        for name, function in contenders.items():
            megabytes = peak_megabytes(both_passes(function, x), device)
            click.echo(f"The loss on 8 x 32,768 takes {megabytes:.1f} MB at its peak in {name}.")


if __name__ == "__main__":
    main()
