"""Compares the manual's front ends with their peers on FILES of speech, and times Whisper's.

Each file is taken to be at the rate that a front end expects.
"""

import re
import time
from collections.abc import Callable
from pathlib import Path

import asrfront
import click
import librosa
import numpy as np
import transformers
from recordings import FILE, read
from report import print_table

import phasefast as pf

PAGE = Path(__file__).parents[1] / "docs" / "spectrograms.md"


def recipe(name: str) -> Callable[..., np.ndarray]:
    namespace = {}
    exec("".join(re.findall(r"^```python\n(.*?)^```", PAGE.read_text(), re.M | re.S)), namespace)
    return namespace[name]


def best_seconds(calls: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    best = dict.fromkeys(calls, np.inf)
    for _ in range(rounds):
        for name, call in calls.items():
            for _ in range(3):
                start = time.perf_counter()
                call()
                best[name] = min(best[name], time.perf_counter() - start)
    return best


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=FILE)
def main(files: list[Path]) -> None:
    pf.set_num_threads(1)
    clips = [read(path, 30)[0] for path in files]
    whisper, extractor = recipe("whisper_features"), transformers.WhisperFeatureExtractor()

    def theirs(y: np.ndarray) -> np.ndarray:
        return extractor(y, sampling_rate=16000, return_tensors="np").input_features[0]

    def mel_error(y: np.ndarray) -> float:
        expected = librosa.feature.melspectrogram(y=y)
        return (np.abs(pf.melspectrogram(y) - expected) / expected.max(0).clip(1e-30)).max()

    errors = {
        "Whisper's features from those of transformers": lambda y: abs(
            whisper(y) - theirs(y)
        ).max(),
        "A mel value from librosa's, over its frame's peak": mel_error,
    }
    rows = [[name, f"{max(map(error, clips)):.1e}"] for name, error in errors.items()]
    print_table("Values", ["Difference", "Largest"], rows)

    for seconds in (30, 5):
        time_whisper(np.resize(np.concatenate(clips), 16000 * seconds), whisper, theirs)


def time_whisper(y: np.ndarray, whisper: Callable, theirs: Callable) -> None:
    calls = {
        "phasefast": lambda: whisper(y),
        "asrfront": lambda: asrfront.whisper.log_mel(y),
        "transformers": lambda: theirs(y),
    }
    seconds = best_seconds(calls, rounds=8)
    rows = [
        [name, f"{1e3 * s:.2f}", f"{s / seconds['phasefast']:.1f}"] for name, s in seconds.items()
    ]
    print_table(f"Whisper's features of {len(y) // 16000} s", ["Library", "ms", "Times ours"], rows)


if __name__ == "__main__":
    main()
