"""Train a classifier of raw waveforms with and without rotation as augmentation.

FOLDER holds files named LABEL_SPEAKER_TAKE, as the Free Spoken Digit Dataset does, of which takes
0 to 4 are the test set. Or it holds a folder for each label, with files named SPEAKER_..., as
Speech Commands does, and every fourth speaker is the test set.
"""

import re
from pathlib import Path

import click
import numpy as np
import torch
from recordings import audio_files, held_out, read_at_unit_level, speaker_of
from torch import Tensor, nn
from training import Scale, compare_augmentation, scale_options, train

import phasefast as pf

#: The kernel and the stride of each convolution.
CONVOLUTIONS = ((48, 8), (4, 4), (3, 2), (3, 2))
DROPOUT = 0.05
TEST_TAKES = 5


class Classifier(nn.Module):
    """Strided convolutions, a BiLSTM of two layers, and a linear layer on its mean output."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential()
        for i, (kernel, stride) in enumerate(CONVOLUTIONS):
            convolution = nn.Conv1d(width if i else 1, width, kernel, stride, kernel // 2)
            self.encoder.extend([convolution, nn.BatchNorm1d(width), nn.ReLU()])
        self.lstm = nn.LSTM(width, width, 2, batch_first=True, dropout=DROPOUT, bidirectional=True)
        self.decoder = nn.Linear(2 * width, classes)

    def forward(self, clips: Tensor) -> Tensor:
        """From `(batch, samples)` to logits, `(batch, classes)`."""
        outputs, _ = self.lstm(self.encoder(clips[:, None]).mT)
        logits: Tensor = self.decoder(outputs.mean(1))
        return logits


def catalogue(folder: Path) -> list[tuple[Path, str, bool]]:
    """Each file, its label, and whether it is in the test set."""
    files = audio_files(folder)
    if all(file.parent != folder for file in files):
        speakers = {f: speaker_of(f, f.parent) for f in files if f.parent.name[0] != "_"}
        unseen = held_out(speakers.values(), "speakers")
        return [(file, file.parent.name, name in unseen) for file, name in speakers.items()]
    entries = []
    for file in files:
        if not (match := re.fullmatch(r"([^_]+)_.+_(\d+)", file.stem)):
            raise click.ClickException(f"{file} is not named LABEL_SPEAKER_TAKE, as 7_ann_12 is")
        entries.append((file, match[1], int(match[2]) < TEST_TAKES))
    if len({is_test for *_, is_test in entries}) < 2:
        raise click.ClickException(
            f"{folder} needs takes below {TEST_TAKES} to test on, and later ones to train on"
        )
    return entries


def load(folder: Path, scale: Scale) -> tuple[Tensor, Tensor, Tensor]:
    """The clips, cut or padded to one length; their classes; and which are in the test set."""
    files, labels, is_test = zip(*catalogue(folder), strict=True)
    clips = np.zeros((len(files), scale.clip), np.float32)
    for clip, file in zip(clips, files, strict=True):
        samples = read_at_unit_level(file, scale.rate)[: scale.clip]
        clip[: len(samples)] = samples
    classes = np.unique(labels, return_inverse=True)[1]
    return torch.from_numpy(clips), torch.from_numpy(classes), torch.tensor(is_test)


@torch.inference_mode()
def accuracy(network: Classifier, clips: Tensor, classes: Tensor) -> float:
    guesses = torch.cat([network(batch).argmax(1) for batch in torch.split(clips, 64)])
    return 100 * float((guesses == classes).double().mean())


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(True, file_okay=False, path_type=Path))
@scale_options(Scale(seeds=5, steps=300, batch=32, width=32, clip=5120, learning_rate=1e-2))
def main(folder: Path, scale: Scale) -> None:
    clips, classes, is_test = load(folder, scale)
    training_set = np.flatnonzero(~is_test.numpy())
    test_sets = clips[is_test], pf.torch.RandomRotation(peak=None, rng=0)(clips[is_test])

    def run(rotation: pf.torch.RandomRotation, seed: int) -> list[float]:
        network = Classifier(scale.width, int(classes.max()) + 1)

        def loss(rng: np.random.Generator) -> Tensor:
            batch = torch.from_numpy(rng.choice(training_set, scale.batch))
            return nn.functional.cross_entropy(network(rotation(clips[batch])), classes[batch])

        train(network, loss, scale, seed)
        return [accuracy(network, test_set, classes[is_test]) for test_set in test_sets]

    click.echo(f"{len(training_set)} training clips and {len(test_sets[0])} test clips.\n")
    compare_augmentation(run, ["Accuracy, %", "On rotated test clips, %"], scale.seeds)


if __name__ == "__main__":
    main()
