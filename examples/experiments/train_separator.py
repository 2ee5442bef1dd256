"""Train one network to separate two talkers in three ways, and score each on other talkers.

It is trained for the mixture's phase, through MISI, and with a complex mask, each time from the
same weights, on the same batches and with the same loss. FOLDERS hold speech, and every fourth
talker in them is kept for the scores.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import scipy.stats
import torch
from numpy.typing import NDArray
from recordings import MAX_SNR_DB, Samples, load_talkers, talker_pairs
from torch import Tensor, nn
from training import Scale, print_table, scale_options, train

import phasefast as pf

WAYS = "for the mixture's phase", "through MISI", "with a complex mask"
LAYERS, DROPOUT, N_ITER = 3, 0.3, 5
#: Training clips are played up to this much faster or slower, which makes new voices of few.
SPEED_RANGE = 0.15

#: What runs behind a trained network, with no torch, given the mixture and the network's estimates.
BEHIND: dict[str, Callable[..., Samples]] = {
    "classic `misi`": partial(pf.misi, classic=True, n_iter=N_ITER),
    "`misi`": pf.misi,
    "`online_misi`": pf.online_misi,
}


class Separator(nn.Module):
    """A bidirectional LSTM that gives each talker a mask, and the way from masks to waveforms.

    A mask may reach 2, because two talkers that cancel are both louder than their mixture.
    """

    def __init__(self, way: str, width: int, n_fft: int) -> None:
        super().__init__()
        self.way, self.n_fft, bins = way, n_fft, n_fft // 2 + 1
        self.lstm = nn.LSTM(bins, width, LAYERS, dropout=DROPOUT, bidirectional=True)
        self.masks = nn.Linear(2 * width, 2 * bins)
        self.imaginary_masks = nn.Linear(2 * width, 2 * bins)  # which only a complex mask uses
        self.register_buffer("window", torch.hann_window(n_fft).sqrt())

    @property
    def framing(self) -> dict[str, Any]:
        return {"n_fft": self.n_fft, "window": "sqrt_hann"}

    def forward(self, mixture: Tensor) -> tuple[Tensor, Tensor]:
        """From `(batch, samples)` to waveforms `(2, batch, samples)`, and the estimates that they
        were made from: magnitudes or complex spectra, `(2, batch, bins, frames)`."""
        spectra = pf.torch.stft(mixture, self.n_fft, window=self.window, pad_mode="constant")
        magnitude = spectra.abs()
        memory, _ = self.lstm((magnitude.permute(2, 0, 1) + 0.01).log() / 2)

        def per_talker(layer: nn.Module) -> Tensor:
            return layer(memory).unflatten(-1, (2, -1)).permute(2, 1, 3, 0)

        inverse = partial(
            pf.torch.istft, n_fft=self.n_fft, window=self.window, length=mixture.shape[-1]
        )
        if self.way == "with a complex mask":
            real, imaginary = per_talker(self.masks), per_talker(self.imaginary_masks)
            estimates = spectra * torch.complex(2 * (real + 0.25).tanh(), 2 * imaginary.tanh())
            return inverse(estimates), estimates
        masks = 2 * (per_talker(self.masks) - 1).sigmoid()  # both kinds start at about a half
        estimates = masks * magnitude
        if self.way == "through MISI":
            return pf.torch.misi(mixture, estimates, n_iter=N_ITER, **self.framing), estimates
        return inverse(masks * spectra), estimates


class Batches:
    """Pairs of two talkers at random places, speeds and levels, cut on the device."""

    def __init__(self, talkers: Sequence[Samples], scale: Scale, device: torch.device) -> None:
        self.speech = torch.from_numpy(np.concatenate(talkers)).to(device)
        self.lengths = np.array([len(talker) for talker in talkers])
        self.offsets = self.lengths.cumsum() - self.lengths
        self.size, self.times = scale.batch, torch.arange(scale.clip, device=device)

    def draw(self, rng: np.random.Generator) -> Tensor:
        """`(2, batch, samples)`. A talker's speech is a loop."""
        shape, count = (2, self.size, 1), len(self.lengths)
        first = rng.integers(count, size=shape[1:])
        talker = np.array([first, (first + rng.integers(1, count, first.shape)) % count])
        offset, length, start, speed, decibels = (
            torch.from_numpy(values).to(self.speech.device)
            for values in (
                self.offsets[talker],
                self.lengths[talker],
                rng.integers(self.lengths[talker]),
                1 + rng.uniform(-SPEED_RANGE, SPEED_RANGE, shape).astype(np.float32),
                rng.uniform(-MAX_SNR_DB / 2, MAX_SNR_DB / 2, shape).astype(np.float32),
            )
        )
        position = speed * self.times
        before, after = (
            self.speech[offset + (start + position.long() + i) % length] for i in (0, 1)
        )
        return before.lerp(after, position.frac()) * 10 ** (decibels / 20)


def negative_snr(talkers: Tensor, estimates: Tensor) -> Tensor:
    """In dB, in each mixture's better order of the two. Unlike SI-SDR it depends on scale, so the
    network's magnitudes are fit to be given to MISI."""
    energy = talkers.square().sum(-1)
    floor = 1e-3 * energy.mean()  # so that a talker's pause does not outweigh the batch
    losses = [
        (((talkers - ordered).square().sum(-1) + floor) / (energy + floor)).log10().mean(0)
        for ordered in (estimates, estimates.flip(0))
    ]
    return 10 * torch.minimum(*losses).mean()


def improvement(talkers: Samples, estimates: Samples) -> float:
    """Of SI-SDR over the mixture's, for `(2, mixtures, samples)`, in each one's better order."""
    scores = [
        pf.metrics.si_sdr(talkers, ordered).mean(0) for ordered in (estimates, estimates[::-1])
    ]
    return float(np.maximum(*scores).mean() - pf.metrics.si_sdr(talkers, talkers.sum(0)).mean())


def scores_of(network: Separator, talkers: Samples) -> list[float]:
    """As it was trained, and then behind each method."""
    mixtures = talkers.sum(0)
    with torch.inference_mode():
        outputs = network(torch.from_numpy(mixtures).to(network.window.device))
    own, estimates = (output.numpy(force=True) for output in outputs)
    others = [method(mixtures, estimates, **network.framing) for method in BEHIND.values()]
    return [improvement(talkers, waveforms) for waveforms in (own, *others)]


def interval(values: NDArray[np.float64]) -> str:
    """The mean, and half the width of its 95% confidence interval."""
    if len(values) < 2:
        return f"{values.mean():.2f}"
    half = scipy.stats.t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / len(values) ** 0.5
    return f"{values.mean():.2f} ± {half:.2f}"


def as_device(_context: click.Context, _option: click.Parameter, name: str | None) -> torch.device:
    try:
        return torch.empty(
            0, device=name or ("cuda" if torch.cuda.is_available() else "cpu")
        ).device
    except (RuntimeError, AssertionError) as error:
        raise click.BadParameter(str(error).partition("\n")[0]) from None


@click.command(help=__doc__)
@click.argument(
    "folders", nargs=-1, required=True, type=click.Path(True, file_okay=False, path_type=Path)
)
@scale_options(Scale(seeds=1, steps=6000, batch=64, width=384, clip=16000, learning_rate=2e-3))
@click.option("--n-fft", default=256, type=click.IntRange(4), show_default=True)
@click.option("--device", callback=as_device, show_default="a CUDA GPU if there is one")
@click.option(
    "--save",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write each trained network's weights to this folder.",
)
def main(
    folders: tuple[Path, ...], scale: Scale, n_fft: int, device: torch.device, save: Path | None
) -> None:
    seen, unseen = load_talkers(folders, scale.rate)
    batches, pairs = Batches(seen, scale, device), talker_pairs(unseen, scale.rate)
    if save:
        save.mkdir(parents=True, exist_ok=True)

    def loss(network: Separator, rng: np.random.Generator) -> Tensor:
        talkers = batches.draw(rng)
        return negative_snr(talkers, network(talkers.sum(0))[0])

    scores = np.zeros((len(WAYS), 1 + len(BEHIND), len(pairs)))
    for seed, way in np.ndindex(scale.seeds, len(WAYS)):
        torch.manual_seed(seed)
        network = Separator(WAYS[way], scale.width, n_fft).to(device)
        train(network, partial(loss, network), scale, seed)
        if save:
            torch.save(network.state_dict(), save / f"seed{seed}-{WAYS[way].split()[-1]}.pt")
        found = np.transpose([scores_of(network, pair) for pair in pairs])
        click.echo(f"Trained {WAYS[way]}: {found.mean(1).round(2)}", err=True)
        scores[way] += found / scale.seeds

    click.echo(
        f"SI-SDR improvement in dB, with 95% intervals over {len(pairs)} pairs of unheard talkers, "
        f"after training on {len(seen)} talkers.\n"
    )
    print_table(
        ["Trained", "As trained", "Over the first row", *(f"Behind {name}" for name in BEHIND)],
        (
            [way, *map(interval, [own, own - scores[0, 0], *behind])]
            for way, (own, *behind) in zip(WAYS, scores, strict=True)
        ),
    )


if __name__ == "__main__":
    main()
