"""The updates of `phasefast.nmf`.

X is the mixture, `(frames, bins)`, and what belongs to the sources is `(sources, frames, bins)`.
"""

from typing import NamedTuple

import numpy as np

from phasefast._runtime.arrays import Array
from phasefast._separation.wiener import AnisotropicSettings
from phasefast._transform.framing import Framing
from phasefast.reference._elementwise import with_magnitude
from phasefast.reference._sinusoidal import rotations
from phasefast.reference._wiener import prior_moments


class Step(NamedTuple):
    phases: Array  #: the new unit phasors
    descent: Array  #: the negative part of the gradient in each source's model
    ascent: Array  #: the positive part
    cost: float  #: before the step


def nmf_rescale(factor: Array, descent: Array, ascent: Array, root: bool, floor: float) -> None:
    """Multiplies by the ratio of the gradient's parts. Zero stays, as does what has no gradient."""
    step = np.divide(descent, ascent, out=np.ones_like(factor), where=ascent > 0)
    np.copyto(
        factor, np.maximum(factor * (np.sqrt(step) if root else step), floor), where=factor > 0
    )


def nmf_fit(
    V: Array, H: Array, W: Array, fixed: int, beta: int, offset: float, floor: float, n_iter: int
) -> None:
    """Lowers the divergence of `H @ W` from `V` in place. The first `fixed` rows of `W` stay."""

    def gradient_parts() -> tuple[Array, Array]:
        model = H @ W + (offset if beta < 2 else 0)
        return V * model ** (beta - 2), model ** (beta - 1)

    for _ in range(n_iter):
        descent, ascent = gradient_parts()
        nmf_rescale(H, descent @ W.T, ascent @ W.T, beta == 0, floor)
        descent, ascent = gradient_parts()
        nmf_rescale(W[fixed:], H[:, fixed:].T @ descent, H[:, fixed:].T @ ascent, beta == 0, floor)


def nmf_links(framing: Framing, magnitudes: Array, weights: Array) -> Array:
    """What takes a phasor to the one expected a frame later. Its length is its weight."""
    links: Array = rotations(magnitudes, framing) * weights
    return links


def nmf_complex_step(X: Array, V: Array, phases: Array, links: Array) -> Step:
    """Phase-constrained complex NMF, for the magnitudes `V`."""
    G = V / V.sum(0)
    error = X - (V * phases).sum(0)
    B = V * phases + G * error
    cost = (np.abs(error) ** 2).sum() + 2 * _disagreement(phases, links)
    phases = _follow(V * B / G, phases, links)
    target = (B * phases.conj()).real
    return Step(phases, np.maximum(target, 0) / G, (V + np.maximum(-target, 0)) / G, float(cost))


def nmf_anisotropic_step(
    model: AnisotropicSettings, X: Array, v: Array, phases: Array, links: Array
) -> Step:
    """Complex ISNMF, for the variances `v`. The M step lowers `log v + p / v + q / sqrt(v)`."""
    lam, rho = model
    means, priors = prior_moments(np.sqrt(v), v, phases, model)
    total, error = priors.total(), X - means.sum(0)
    weighted = total.inverse()(error)
    cost = (np.log(total.determinant()) / 2 + (weighted * error.conj()).real).sum()
    cost += _disagreement(phases, links)

    means = means + priors(weighted)
    variance, relation = priors.given_sum(total.inverse())
    power, square = variance + np.abs(means) ** 2, relation + means**2
    Q = (1 - lam**2) ** 2 - rho**2
    linear = 2 * lam * (1 - lam**2 - rho) / Q * means
    # p depends on the phase too. This is the slope of a bound that touches it at the old phase.
    tangent = 2 * (rho * square * phases.conj() + abs(rho) * power * phases) / Q
    phases = _follow(linear / np.sqrt(v) + tangent / v, phases, links)
    p = ((1 - lam**2) * power - rho * (square * phases.conj() ** 2).real) / Q
    q = -(linear * phases.conj()).real
    descent = (np.maximum(p, 0) / v + np.maximum(q, 0) / (2 * np.sqrt(v))) / v
    return Step(phases, descent, (1 + np.maximum(-q, 0) / (2 * np.sqrt(v))) / v, float(cost))


def _disagreement(phases: Array, links: Array) -> float:
    """The sum of `1 - cos` of each phase's departure from the one expected, with its weight."""
    expected = phases[:, :-1] * links[:, 1:]
    return float((np.abs(expected) - (expected * phases[:, 1:].conj()).real).sum())


def _follow(evidence: Array, phases: Array, links: Array) -> Array:
    """Each frame's phases, drawn towards the new ones before and the old ones after."""
    pulls = evidence.copy()
    pulls[:, :-1] += phases[:, 1:] * links[:, 1:].conj()
    new, one = np.zeros_like(phases), np.ones((), phases.real.dtype)
    for t in range(phases.shape[1]):  # before the first frame comes the last, which is still zero
        new[:, t] = with_magnitude(pulls[:, t] + new[:, t - 1] * links[:, t], one)
    return new
