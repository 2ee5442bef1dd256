"""Noticing a stem that the others hold already, which would take a share from each of them."""

import numpy as np

from phasefast._refining.levels import best_gains, missed
from phasefast._runtime.arrays import Array

#: Shares of an energy: the least that is clearly heard, and the most that is clearly gone.
_HEARD, _GONE = 0.01, 0.03


class SurplusStemError(ValueError):
    """One stem is no source of its own. `index` says which, and `reason` why."""

    def __init__(self, index: int, reason: str) -> None:
        super().__init__(index, reason)
        self.index, self.reason = index, reason

    def __str__(self) -> str:
        return f"stems[{self.index}] {self.reason}; leave it out"


def check_none_is_surplus(sums: Array) -> None:
    """`sums` are the `products` of the stems and the mixture."""
    count, whole = len(sums) - 1, sums[-1, -1]
    heard = [j for j in reversed(range(count)) if sums[j, j] > _HEARD * whole > 0]
    if len(heard) < 2:
        return
    for j in heard:
        others = sums[:-1, :-1].sum() - 2 * sums[j, :-1].sum() + sums[j, j]
        if whole - sums[j, -1] ** 2 / sums[j, j] < _GONE * min(others, whole):
            raise SurplusStemError(j, "is the mixture itself")
    error = missed(sums, np.ones(count))
    without = {j: missed(sums, np.arange(count) != j) for j in heard}
    for j in heard:
        if error - without[j] > sums[j, j] / 2 and _is_a_sum(sums, j):
            raise SurplusStemError(j, "is a sum or a copy of other stems")
    best = min(without, key=without.__getitem__)
    # A stem that is only far too loud would still mend the sum, at a lower gain.
    is_idle = without[best] < 2 * missed(sums, best_gains(sums)) + _GONE * _HEARD * whole
    if is_idle and without[best] < _GONE * error:
        raise SurplusStemError(best, "is not needed: the other stems sum to the mixture without it")


def _is_a_sum(sums: Array, j: int) -> bool:
    """Whether it is, but for a tenth of its energy, some of the others at about their level."""
    others = np.delete(np.arange(len(sums) - 1), j)
    weights = np.linalg.lstsq(sums[np.ix_(others, others)], sums[others, j], 1e-6)[0]
    chosen = weights * (weights > 0.5)
    return missed(sums[np.ix_([*others, j], [*others, j])], chosen) < 0.1 * float(sums[j, j])
