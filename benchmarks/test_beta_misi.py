import numpy as np
import pytest
from grid import noise
from peers import OURS


@pytest.mark.parametrize("contender", OURS)
@pytest.mark.parametrize(("beta", "direction"), [(1, "right"), (0.7, "left")])
def test_beta_misi(race, iterative_case, beta, direction, contender, dtype):
    """The default, and a divergence that takes two logarithms and two exponentials for each bin."""
    case, separate = iterative_case, OURS[contender].beta_misi
    stems = noise(2, *case.shape, dtype=dtype)
    x, V = stems.sum(0), np.abs(case.spectrogram(stems))
    options = {"beta": beta, "direction": direction, **case.framing}
    race(f"beta_misi, beta={beta}", case, lambda: separate(x, V, **options))
