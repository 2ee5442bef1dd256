"""The calls that do little for each byte, beside merely moving their bytes."""

import numpy as np
import pytest
from grid import noise

import phasefast as pf

pytestmark = pytest.mark.no_variants


@pytest.mark.parametrize("contender", ["phasefast", "a copy"])
@pytest.mark.parametrize("call", ["stft", "istft", "wiener"])
def test_against_a_copy(race, smoke, call, contender):
    """The copy reads each input once, and fills a new array of the result's size."""
    seconds = 1 if smoke else 180
    stems = noise(2, seconds * 44_100)
    X, V = pf.stft(stems.sum(0)), np.abs(pf.stft(stems))
    function, inputs = getattr(pf, call), {"stft": [stems[0]], "istft": [X], "wiener": [X, V]}[call]
    values = [array.ravel("K").view("float32") for array in inputs]
    size = function(*inputs).nbytes // 4

    def copy():
        return [each.max() for each in values], np.full(size, 1, "float32")

    timed = copy if contender == "a copy" else lambda: function(*inputs)
    race(f"{call}, against a copy", f"{seconds} s, 2048/512", timed)
