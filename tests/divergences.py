"""The beta-divergences from their definition, for the tests of the methods that lower them."""

import numpy as np
from hypothesis import strategies as st

#: Those with a path of their own in the kernel, and any other.
DIVERGENCES = st.fixed_dictionaries(
    {
        "beta": st.sampled_from([0, 0.5, 1, 1.0001, 1.5, 2]) | st.floats(0, 2),
        "power": st.sampled_from([1, 2]),
        "direction": st.sampled_from(["right", "left"]),
    }
)


def divergence(estimate, target, beta, power=1, direction="right"):
    """Bin by bin."""
    x, y = target**power, estimate**power
    if direction == "left":
        x, y = y, x
    if beta == 0:
        return x / y - np.log(x / y) - 1
    if beta == 1:
        return x * np.log(x / y) - x + y
    return (x**beta + (beta - 1) * y**beta - beta * x * y ** (beta - 1)) / (beta * (beta - 1))


def level(magnitude):
    """Each frame's root mean square: the unit in which a divergence is taken."""
    return np.sqrt(np.mean(magnitude**2, -2, keepdims=True))
