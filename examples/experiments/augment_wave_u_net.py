"""Train a Wave-U-Net to extract a voice, with and without rotation as augmentation.

FOLDER holds speech if NOISE files or folders follow it, and otherwise songs, each a folder of stems
with one named vocals. The scores are on speakers or songs that the network was not trained on.
"""

from itertools import pairwise
from pathlib import Path

import click
import numpy as np
import torch
from recordings import load_mixtures
from torch import Tensor, nn
from training import POSITIVE, Scale, compare_augmentation, mixture_arguments, scale_options, train

import phasefast as pf


def convolution(inputs: int, outputs: int, kernel: int) -> nn.Module:
    return nn.Sequential(nn.Conv1d(inputs, outputs, kernel, padding=kernel // 2), nn.LeakyReLU(0.2))


class WaveUNet(nn.Module):
    """After Stoller, Ewert and Dixon (2018). A level halves the rate and adds `width` channels."""

    def __init__(self, width: int, levels: int) -> None:
        super().__init__()
        channels = [width * (level + 1) for level in range(levels + 1)]
        *down, self.bottom = (convolution(a, b, 15) for a, b in pairwise([1, *channels]))
        self.down = nn.ModuleList(down)
        self.up = nn.ModuleList(convolution(a + b, b, 5) for a, b in pairwise(channels[::-1]))
        self.output = nn.Conv1d(width + 1, 1, 1)

    def forward(self, mixtures: Tensor) -> Tensor:
        """The voice in each of `(batch, samples)`."""
        x, skips = mixtures[:, None], []
        for layer in self.down:
            skips.append(layer(x))
            x = skips[-1][..., ::2]
        x = self.bottom(x)
        for layer, skip in zip(self.up, reversed(skips), strict=True):
            x = nn.functional.interpolate(x, skip.shape[-1], mode="linear")
            x = layer(torch.cat([x, skip], 1))
        voices: Tensor = self.output(torch.cat([x, mixtures[:, None]], 1))[:, 0]
        return voices


@click.command(help=__doc__)
@mixture_arguments
@scale_options(Scale(seeds=5, steps=500, batch=8, width=8, clip=1024, learning_rate=5e-3))
@click.option("--levels", default=4, type=POSITIVE, show_default=True, help="The network's depth.")
def main(folder: Path, noise: tuple[Path, ...], scale: Scale, levels: int) -> None:
    data = load_mixtures(folder, noise, scale.rate)
    voices, mixtures = data.test[:, 0], data.test.sum(1)

    def run(rotation: pf.torch.RandomRotation, seed: int) -> list[float]:
        network = WaveUNet(scale.width, levels)

        def loss(rng: np.random.Generator) -> Tensor:
            # An example's sources share its angle, so their sum is the rotated mixture.
            pairs = rotation(torch.from_numpy(data.batch(scale.batch, scale.clip, rng)))
            return nn.functional.mse_loss(network(pairs.sum(1)), pairs[:, 0])

        train(network, loss, scale, seed)
        with torch.inference_mode():
            estimates = torch.cat([network(one[None]) for one in torch.from_numpy(mixtures)])
        scores = pf.metrics.si_sdr(voices, estimates.numpy())
        return [scores.mean(), np.median(scores)]

    unprocessed = pf.metrics.si_sdr(voices, mixtures).mean()
    click.echo(f"{len(mixtures)} test mixtures, which score {unprocessed:.2f} dB as they are.\n")
    compare_augmentation(run, ["Mean SI-SDR, dB", "Median SI-SDR, dB"], scale.seeds)


if __name__ == "__main__":
    main()
