"""The experiments' data: recordings in memory, in mono, split into a training and a test set."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import click
import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy.signal import resample_poly

type Samples = NDArray[np.float32]

SUFFIXES = {".aif", ".aiff", ".flac", ".mp3", ".ogg", ".wav"}
TEST_SECONDS = 4
MAX_TEST_MIXTURES = 64
MIXTURES_PER_PAIR = 8
MAX_SNR_DB = 5


def audio_files(path: Path) -> list[Path]:
    """The file itself, or all that are below the folder. Hidden ones are left out."""
    if path.is_file():
        return [path]
    files = sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() in SUFFIXES and not file.name.startswith(".")
    )
    if not files:
        raise click.ClickException(f"{path} holds no audio files")
    return files


def read(path: Path, rate: int) -> Samples:
    """Without its mean, whose steps at the ends of a padded clip a rotation turns into spikes."""
    try:
        samples, its_rate = soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise click.ClickException(f"cannot read {path}: {error.error_string}") from None
    if samples.size == 0 or not np.isfinite(samples).all():
        raise click.ClickException(f"{path} is empty, or holds NaN or infinity")
    mono: Samples = resample_poly(samples.mean(1) - samples.mean(), rate, its_rate)
    return mono


def rms(samples: Samples, origin: Path) -> float:
    if not samples.any():
        raise click.ClickException(f"{origin} is silent")
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float64))))


def read_at_unit_level(path: Path, rate: int) -> Samples:
    samples = read(path, rate)
    return samples / rms(samples, path)


def speaker_of(file: Path, folder: Path) -> str:
    """The first folder below `folder`, or else the file's name up to its first `_` or `-`."""
    first, *rest = file.relative_to(folder).parts
    return first if rest else re.split("[-_]", file.stem)[0]


def held_out(names: Iterable[str], what: str) -> set[str]:
    """Every fourth name, for testing."""
    distinct = sorted(set(names))
    if len(distinct) < 2:
        raise click.ClickException(f"two {what} are needed, one to test on, but found {distinct}")
    return set(distinct[1::4])


def excerpt(samples: Samples, length: int, rng: np.random.Generator) -> Samples:
    """From a random start. A recording that is too short is looped."""
    start = rng.integers(max(samples.shape[-1] - length, 0) + 1)
    return samples.take(np.arange(start, start + length), -1, mode="wrap")


@dataclass
class Mixtures:
    """Pairs of a voice and its background. A mixture is the sum of a pair."""

    #: A training pair, `(2, length)`, from a length and a generator.
    draw: Callable[[int, np.random.Generator], Samples]
    #: `(mixtures, 2, samples)`, the same in every run, of voices that `draw` never gives.
    test: Samples

    def batch(self, size: int, length: int, rng: np.random.Generator) -> Samples:
        return np.array([self.draw(length, rng) for _ in range(size)])


def load_mixtures(folder: Path, noises: Sequence[Path], rate: int) -> Mixtures:
    """Speech in noise if there are `noises`, and otherwise vocals in their accompaniment."""
    return _speech_in_noise(folder, noises, rate) if noises else _songs(folder, rate)


def _speech_in_noise(folder: Path, noise_paths: Sequence[Path], rate: int) -> Mixtures:
    speakers = {file: speaker_of(file, folder) for file in audio_files(folder)}
    unseen = held_out(speakers.values(), "speakers")
    seen_speech, unseen_speech = (
        [read_at_unit_level(f, rate) for f, name in speakers.items() if (name in unseen) == test]
        for test in (False, True)
    )
    seen_noise, unseen_noise = zip(
        *(_split_noise(file, rate) for path in noise_paths for file in audio_files(path)),
        strict=True,
    )

    def pair(speech: Samples, noise: Samples, length: int, rng: np.random.Generator) -> Samples:
        gain = 10 ** (rng.uniform(-MAX_SNR_DB, MAX_SNR_DB) / 20)
        return np.array([excerpt(speech, length, rng), gain * excerpt(noise, length, rng)])

    def draw(length: int, rng: np.random.Generator) -> Samples:
        speech, noise = (clips[rng.integers(len(clips))] for clips in (seen_speech, seen_noise))
        return pair(speech, noise, length, rng)

    rng = np.random.default_rng(0)
    choices = list(product(unseen_speech, unseen_noise))
    chosen = rng.permutation(len(choices))[:MAX_TEST_MIXTURES]
    pairs = [pair(choices[i][0], choices[i][1], TEST_SECONDS * rate, rng) for i in chosen]
    return Mixtures(draw, _scorable(pairs))


def load_talkers(folders: Sequence[Path], rate: int) -> tuple[list[Samples], list[Samples]]:
    """All the speech of each talker to train on, and of each to test on."""
    speech: dict[str, list[Samples]] = {}
    for folder in folders:
        for file in audio_files(folder):
            speech.setdefault(speaker_of(file, folder), []).append(read_at_unit_level(file, rate))
    unseen = held_out(speech, "speakers")
    if len(unseen) < 2:
        raise click.ClickException(
            f"six speakers are needed, two to test on, but found {len(speech)}"
        )
    talkers = {name: np.concatenate(speech[name]) for name in sorted(speech)}
    seen = [samples for name, samples in talkers.items() if name not in unseen]
    return seen, [samples for name, samples in talkers.items() if name in unseen]


def talker_pairs(talkers: Sequence[Samples], rate: int) -> list[Samples]:
    """`(2, mixtures, samples)` for each pair. No talker is in two, so pairs are independent."""
    rng, length = np.random.default_rng(0), TEST_SECONDS * rate

    def pair(first: Samples, second: Samples) -> Samples:
        gain = 10 ** (rng.uniform(-MAX_SNR_DB, MAX_SNR_DB) / 40)
        return np.array([excerpt(first, length, rng) * gain, excerpt(second, length, rng) / gain])

    return [
        _scorable([pair(first, second) for _ in range(MIXTURES_PER_PAIR)]).swapaxes(0, 1)
        for first, second in zip(talkers[::2], talkers[1::2], strict=False)
    ]


def _split_noise(file: Path, rate: int) -> list[Samples]:
    """The first two thirds, for training, and the rest. Each has an RMS of 1."""
    noise = read(file, rate)
    return [part / rms(part, file) for part in np.split(noise, [2 * len(noise) // 3])]


def _songs(folder: Path, rate: int) -> Mixtures:
    vocals = [file for file in audio_files(folder) if file.stem == "vocals"]
    if not vocals:
        raise click.ClickException(
            f"{folder} holds no song with a file named vocals; for speech, name some NOISE too"
        )
    official = {str(file) for file in vocals if file.relative_to(folder).parts[0] == "test"}
    unseen = official if 0 < len(official) < len(vocals) else held_out(map(str, vocals), "songs")
    seen_songs, unseen_songs = (
        [_song(file, rate) for file in vocals if (str(file) in unseen) == test]
        for test in (False, True)
    )

    def draw(length: int, rng: np.random.Generator) -> Samples:
        return excerpt(seen_songs[rng.integers(len(seen_songs))], length, rng)

    rng = np.random.default_rng(0)
    length = TEST_SECONDS * rate
    pairs = [
        excerpt(song[:, start : start + length], length, rng)
        for song in unseen_songs
        for start in range(0, max(song.shape[1] - length, 0) + 1, length)
    ]
    return Mixtures(draw, _scorable([pairs[i] for i in rng.permutation(len(pairs))]))


def _song(vocals: Path, rate: int) -> Samples:
    """The vocals and the sum of the other stems, at the level that gives their sum an RMS of 1."""
    others = [f for f in audio_files(vocals.parent) if f.stem not in ("vocals", "mixture")]
    if not others:
        raise click.ClickException(f"{vocals.parent} holds no stem but the vocals")
    stems = [read(file, rate) for file in (vocals, *others)]
    voice, *rest = (stem[: min(map(len, stems))] for stem in stems)
    pair: Samples = np.array([voice, np.sum(rest, 0)])
    pair /= rms(pair.sum(0), vocals.parent)
    return pair


def _scorable(pairs: list[Samples]) -> Samples:
    """Leaves out the pairs in which one source is 20 dB below the other, as in a singer's rests."""
    audible = [pair for pair in pairs if pair.std(1).min() > 0.1 * pair.std(1).max()]
    if not audible:
        raise click.ClickException("there is no test excerpt in which both sources can be heard")
    return np.array(audible[:MAX_TEST_MIXTURES])
