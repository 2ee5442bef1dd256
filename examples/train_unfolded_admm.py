"""Trains `phasefast.torch.UnfoldedADMM` to invert speech, and scores it on other speakers.

FOLDER holds one audio file for each speaker, at 16 kHz. Every third is kept out
of training.
"""

from pathlib import Path

import click
import numpy as np
import soundfile
import torch
from numpy.typing import NDArray

import phasefast as pf

N_FFT, HOP_LENGTH = 512, 128
CLIP, BATCH = 48 * HOP_LENGTH, 6


def magnitude(signals: torch.Tensor) -> torch.Tensor:
    window = torch.hann_window(N_FFT)
    return torch.stft(
        signals, N_FFT, HOP_LENGTH, window=window, pad_mode="constant", return_complex=True
    ).abs()


def train(model: torch.nn.Module, recordings: list[NDArray[np.float32]], steps: int) -> None:
    """Lowers the mean spectral convergence, in dB, of short clips."""
    rng = np.random.default_rng(0)
    optimizer = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.03, total_steps=steps)
    for step in range(steps):
        chosen = (recordings[i] for i in rng.integers(len(recordings), size=BATCH))
        clips = np.array([x[rng.integers(len(x) - CLIP) :][:CLIP] for x in chosen])
        target = magnitude(torch.from_numpy(clips[clips.any(-1)]))
        error = magnitude(model(target)) - target
        loss = 20 * (error.norm(dim=(1, 2)) / target.norm(dim=(1, 2))).log10().mean()
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        schedule.step()
        if step % 50 == 0:
            click.echo(f"step {step}: {loss.item():.1f} dB")


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(True, file_okay=False, path_type=Path))
@click.option("--layers", default=8, type=click.IntRange(1))
@click.option("--steps", default=400, type=click.IntRange(10))
@click.option("--save", type=click.Path(dir_okay=False), help="A file for the trained weights.")
def main(folder: Path, layers: int, steps: int, save: str | None) -> None:
    paths = sorted(path for path in folder.iterdir() if path.suffix in (".flac", ".wav"))
    if len(paths) < 3:
        raise click.ClickException(f"{folder} must hold three or more .flac or .wav files")
    recordings = [soundfile.read(p, dtype="float32", always_2d=True)[0].mean(1) for p in paths]
    for path, x in zip(paths, recordings, strict=True):
        if len(x) <= CLIP or not x.any():
            raise click.ClickException(f"{path} is silent, or no longer than {CLIP} samples")
    held_out = [magnitude(torch.from_numpy(x)) for x in recordings[2::3]]
    del recordings[2::3]

    model, untrained = (pf.torch.UnfoldedADMM(layers, hop_length=HOP_LENGTH) for _ in range(2))
    train(model, recordings, steps)
    if save:
        torch.save(model.state_dict(), save)

    click.echo(f"\nSpectral convergence on {len(held_out)} other speakers, {layers} iterations:")
    methods = {
        "untrained": untrained,
        "trained": model,
        "pf.reconstruct": lambda V: pf.reconstruct(V, n_iter=layers, hop_length=HOP_LENGTH),
    }
    with torch.no_grad():
        for name, invert in methods.items():
            scores = [
                pf.metrics.spectral_convergence(V, invert(V), hop_length=HOP_LENGTH)
                for V in held_out
            ]
            click.echo(f"{name:16}{np.mean(scores):6.1f} dB")


if __name__ == "__main__":
    main()
