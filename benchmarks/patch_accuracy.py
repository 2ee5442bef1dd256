"""How far `patch_librosa` moves librosa's features on your recordings.

    python benchmarks/patch_accuracy.py a.flac b.flac ...

Prints each feature's worst relative L2 error in float32: between patched and unpatched, and, as a
measure of what rounding alone does to that feature, between librosa's float32 and its float64.
"""

import sys
from collections import defaultdict
from unittest import mock

import librosa
import numpy as np
from test_patch import features

import phasefast as pf

SECONDS = 3


def evaluate(feature):
    # mel_to_audio takes no seed.
    with mock.patch("numpy.random.default_rng", return_value=np.random.RandomState(0)):
        return np.asarray(feature())


def main(paths):
    errors = defaultdict(list)
    for path in paths:
        y, _ = librosa.load(path, sr=None, duration=SECONDS)
        in_float64 = features(y.astype(np.float64))
        for name, feature in features(y).items():
            expected = evaluate(feature)
            with pf.patch_librosa():
                patched = evaluate(feature)
            others = patched, evaluate(in_float64[name])
            errors[name].append(
                [np.linalg.norm(o - expected) / np.linalg.norm(expected) for o in others]
            )
    print(f"{'feature':16}{'patched':>10}{'float64':>10}")
    for name, pairs in errors.items():
        print(f"{name:16}" + "".join(f"{worst:10.1e}" for worst in np.max(pairs, axis=0)))


if __name__ == "__main__":
    main(sys.argv[1:])
