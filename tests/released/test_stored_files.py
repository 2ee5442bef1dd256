"""What users stored with a release opens, whole, in every later one.

Commit 0ab2450 wrote the files beside this one. Never write them again: a new format adds a file.
"""

from pathlib import Path

import numpy as np
import pytest
import scipy.signal
from commands import figures

import phasefast as pf

FOLDER = Path(__file__).parent


def test_a_model_of_version_1():
    """It was learned from these two tones."""
    model = pf.nmf.load(FOLDER / "model-v1.npz")
    assert (model.names, model.sample_rate, model.beta) == (("low", "hög 声"), 8000, 1)
    framing = dict(model.framing)
    np.testing.assert_allclose(framing.pop("window"), scipy.signal.get_window("hamming", 48))
    assert framing == {
        "n_fft": 64,
        "win_length": 48,
        "hop_length": 12,
        "center": True,
        "pad_mode": "constant",
    }
    assert [dictionary.shape for dictionary in model.dictionaries] == [(33, 2), (33, 2)]
    with np.load(FOLDER / "model-v1.npz") as stored:
        np.testing.assert_array_equal(np.hstack(model.dictionaries), stored["dictionary"])

    tones = np.sin(np.outer([0.3, 1.1], np.arange(4000)))
    sources = pf.nmf.separate(tones.sum(0), model, sample_rate=8000)
    assert pf.metrics.si_sdr(tones, sources).min() > 30


def test_listening_results_of_version_1():
    """A script took the test in a browser, and missed the third and the fifth trial on purpose."""
    found = figures("listen-report", FOLDER / "listening-results-v1.json")
    assert found["listeners"] == ["a script"]
    assert found["trend"]["scores"] == [1, 1, 0, 1, 0, 1]
    means = {name: summary["mean"] for name, summary in found["categories"].items()}
    assert means == pytest.approx({"café 声": 2 / 3, "speech": 2 / 3})
