"""The settings of gradient descent on a beta-divergence, for one source or several."""

from typing import NamedTuple

from phasefast._runtime.scalars import as_choice, as_number


class Descent(NamedTuple):
    """The defaults are Griffin and Lim's algorithm."""

    beta: float = 2
    power: float = 1
    left: bool = False  #: whether the estimate is the divergence's first argument
    step: float = 1
    momentum: float = 0

    @staticmethod
    def of(beta: float, power: float, direction: str, step: float, momentum: float) -> Descent:
        if as_number("power", power) not in (1, 2):
            raise ValueError(f"power must be 1 (magnitudes) or 2 (their squares), but is {power}")
        return Descent(
            as_number("beta", beta, 0, 2),
            float(power),
            as_choice("direction", direction, ("right", "left")) == "left",
            as_number("step", step, 1e-12, 1e12),
            as_number("momentum", momentum, 0, 1),
        )
