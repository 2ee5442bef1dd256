"""Estimate magnitudes with a small causal network, then compare the phase methods behind it.

FOLDER holds speech if NOISE files or folders follow it, and otherwise songs, each a folder of stems
with one named vocals. The scores are on speakers or songs that the network was not trained on.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import torch
from numpy.typing import NDArray
from recordings import Mixtures, Samples, load_mixtures
from torch import Tensor, nn
from training import POSITIVE, Scale, mixture_arguments, print_table, scale_options, spread, train

import phasefast as pf

type Framing = dict[str, Any]
type State = tuple[Tensor, Tensor] | None
BLOCK = 160
NEIGHBOURS = 12


class MagnitudeNetwork(nn.Module):
    """An LSTM that follows one bin and its neighbours through time, and gives each source a gain.

    All bins share the weights, so minutes of speech are enough to train it. The gains need not sum
    to 1: where two sources cancel, both are louder than their mixture.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.encoder = nn.Linear(2 * NEIGHBOURS + 2, width)
        self.lstm = nn.LSTM(width, width)
        self.decoder = nn.Linear(width, 2)

    def forward(self, mixture: Tensor, state: State = None) -> tuple[Tensor, State]:
        """From magnitudes `(batch, bins, frames)` to `(2, batch, bins, frames)`."""
        levels = mixture.permute(2, 0, 1).log1p() - 1
        bands = nn.functional.pad(levels, (NEIGHBOURS, NEIGHBOURS)).unfold(2, 2 * NEIGHBOURS + 1, 1)
        frequency = torch.linspace(0, 16, levels.shape[2]).sqrt().expand_as(levels) - 2
        features = self.encoder(torch.cat([bands, frequency[..., None]], 3))
        memory, state = self.lstm(features.flatten(1, 2), state)
        gains = nn.functional.softplus(self.decoder(memory)).view(*levels.shape, 2)
        return gains.permute(3, 1, 2, 0) * mixture, state


class Estimator:
    """The network as `pf.stream.Separator` calls it. The LSTM's state goes from call to call."""

    def __init__(self, network: MagnitudeNetwork) -> None:
        self._network = network
        self._state: State = None

    def __call__(self, frames: NDArray[np.complex64]) -> Samples:
        with torch.inference_mode():
            magnitudes, self._state = self._network(torch.from_numpy(abs(frames)), self._state)
        result: Samples = magnitudes.numpy()
        return result

    def reset(self) -> None:
        self._state = None


def mixture_phase(mixture: Samples, magnitudes: Samples, **framing: Any) -> Samples:
    phase = np.angle(pf.stft(mixture, **framing))
    return pf.istft(magnitudes * np.exp(1j * phase), length=mixture.shape[-1], **framing)


OFFLINE: dict[str, Callable[..., Samples]] = {
    "The mixture's phase": mixture_phase,
    "`wiener`": pf.wiener,
    "`anisotropic_wiener`": pf.anisotropic_wiener,
    "`consistent_wiener`": pf.consistent_wiener,
    "`pu_iter`": pf.pu_iter,
    "`misi`, classic": partial(pf.misi, classic=True),
    "`misi`": pf.misi,
    "`beta_misi`": pf.beta_misi,
    "`online_misi`": pf.online_misi,
}
STREAMED: dict[str, dict[str, Any]] = {
    "`wiener`": {"method": "wiener"},
    "`anisotropic_wiener`": {"method": "anisotropic_wiener"},
    "`pu_iter`": {"method": "pu_iter"},
    "`misi`, classic": {"classic": True},
    "`misi`, no lookahead": {"lookahead": 0},
    "`misi`": {},
}


def fit(
    network: MagnitudeNetwork, data: Mixtures, framing: Framing, scale: Scale, seed: int
) -> None:
    def loss(rng: np.random.Generator) -> Tensor:
        spectra = pf.stft(data.batch(scale.batch, scale.clip, rng).swapaxes(0, 1), **framing)
        estimates, _ = network(torch.from_numpy(abs(spectra.sum(0))))
        return nn.functional.mse_loss(estimates, torch.from_numpy(abs(spectra)))

    train(network, loss, scale, seed)


def separations(
    network: MagnitudeNetwork, mixtures: Samples, framing: Framing, rate: int
) -> Iterator[tuple[str, str, Samples]]:
    """Each method's name, its latency, and its sources, `(2, mixtures, samples)`."""
    magnitudes = Estimator(network)(pf.stft(mixtures, **framing))
    for name, method in OFFLINE.items():
        yield name, "offline", method(mixtures, magnitudes, **framing)
    for name, options in STREAMED.items():
        # Channels are separated independently, so each can carry a mixture of its own.
        stream = pf.stream.Separator(
            Estimator(network), 2, channels=len(mixtures), **options, **framing
        )
        blocks = np.split(mixtures, range(BLOCK, mixtures.shape[1], BLOCK), axis=1)
        late = np.concatenate([*map(stream.process, blocks), stream.flush()], -1)
        yield name, f"{1000 * stream.latency / rate:.0f} ms", late[..., stream.latency :]


def restore(network: MagnitudeNetwork, file: Path) -> None:
    try:
        network.load_state_dict(torch.load(file, weights_only=True))
    except RuntimeError:
        raise click.ClickException(f"{file} is no network of this --width") from None
    network.eval()


@click.command(help=__doc__)
@mixture_arguments
@scale_options(Scale(seeds=3, steps=400, batch=4, width=16, clip=6000, learning_rate=2e-2))
@click.option("--n-fft", default=256, type=click.IntRange(2), show_default=True)
@click.option("--win-length", type=POSITIVE, show_default="n_fft")
@click.option("--hop-length", type=POSITIVE, show_default="win_length / 4")
@click.option(
    "--networks",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep each seed's network in this folder. One that is there is not trained again.",
)
def main(
    folder: Path, noise: tuple[Path, ...], scale: Scale, networks: Path | None, **framing: Any
) -> None:
    try:
        pf.stream.ISTFT(**framing)  # refuses a framing with no inverse now, not after the training
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    data = load_mixtures(folder, noise, scale.rate)
    sources, mixtures = data.test.swapaxes(0, 1), data.test.sum(1)

    scores: dict[tuple[str, str], list[float]] = {}
    for seed in range(scale.seeds):
        torch.manual_seed(seed)
        network = MagnitudeNetwork(scale.width)
        file = networks / f"seed{seed}.pt" if networks else None
        if file and file.exists():
            restore(network, file)
        else:
            fit(network, data, framing, scale, seed)
            if file:
                file.parent.mkdir(parents=True, exist_ok=True)
                torch.save(network.state_dict(), file)
        for name, latency, estimates in separations(network, mixtures, framing, scale.rate):
            score = pf.metrics.si_sdr(sources, estimates).mean()
            scores.setdefault((name, latency), []).append(score)

    unprocessed = pf.metrics.si_sdr(sources, mixtures).mean()
    click.echo(f"{len(mixtures)} test mixtures, which score {unprocessed:.2f} dB as they are.\n")
    wiener = scores["`wiener`", "offline"]
    print_table(
        ["Method", "Latency", "SI-SDR, dB", "Over `wiener`, dB"],
        ([*key, spread(row), spread(np.subtract(row, wiener))] for key, row in scores.items()),
    )


if __name__ == "__main__":
    main()
