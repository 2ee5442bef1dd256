"""Non-negative matrix factorisation of a spectrogram."""

import numpy as np
from numpy.typing import ArrayLike

from phasefast._runtime.arrays import Array, as_magnitude, as_real, check_values
from phasefast._runtime.layout import contiguous_frames
from phasefast._runtime.scalars import (
    Callback,
    Seed,
    as_callback,
    as_flag,
    as_generator,
    as_integer,
)
from phasefast.nmf._factors import FLOOR, Factors, as_beta, at_level, peak_of, random_factor

N_COMPONENTS = 50
MAX_COMPONENTS = 2**16

#: A start may be this many times louder than its target. Squares of more would overflow.
_LOUDEST_START = 1e9


def decompose(
    S: ArrayLike,
    n_components: int | None = None,
    *,
    beta: float = 1,
    n_iter: int = 200,
    dictionary: ArrayLike | None = None,
    fixed: bool = False,
    activations: ArrayLike | None = None,
    rng: Seed = None,
    callback: Callback | None = None,
) -> tuple[Array, Array]:
    """Factorises `S ≈ W @ H` by multiplicative updates, under which the divergence never rises.

    Each iteration updates `H` and then `W`, as scikit-learn's `solver="mu"` does for `S.T`.

    Parameters
    ----------
    S : (..., bins, frames), magnitudes or powers. Leading axes share one dictionary.
    n_components : by default as many as `dictionary` or `activations` has, or else 50
    beta : 2 for the Euclidean distance, 1 for Kullback-Leibler, 0 for Itakura-Saito
    n_iter : the iterations
    dictionary : (bins, components), the start of `W`'s first columns. Any others start at random.
    fixed : keep the columns of `dictionary` as they are, and learn only the others
    activations : (..., n_components, frames), the start of `H`. Zeros in either start stay zero.
    rng : for what starts at random. Nothing does if `dictionary` has all the columns.
    callback : gets `(iteration, loss)` after each iteration. The loss is the divergence over
        `sum(S**beta)`, so it does not depend on the level.

    Returns
    -------
    `W`, (bins, n_components), and `H`, (..., n_components, frames), in the precision of `S`

    Examples
    --------
    >>> S = np.outer([1.0, 2, 0], [1, 0, 1, 3]) + np.outer([0, 1, 4], [0, 2, 1, 1])
    >>> W, H = pf.nmf.decompose(S, 2, rng=0)
    >>> np.allclose(W @ H, S, atol=1e-3)
    True
    """
    S = as_magnitude("S", S)
    *leading, bins, frames = S.shape
    beta, n_iter = as_beta(beta), as_integer("n_iter", n_iter, 0)
    fixed, generator, callback = as_flag("fixed", fixed), as_generator(rng), as_callback(callback)
    check_values("S", S, growth=16 * bins, magnitude=True)
    if not S.size:
        raise ValueError(f"S has shape {S.shape}, so no frames to learn from")
    if dictionary is None and fixed:
        raise ValueError("fixed=True keeps the columns of dictionary, but none was given")
    given = np.empty((bins, 0)) if dictionary is None else as_dictionary("dictionary", dictionary)
    if len(given) != bins:
        raise ValueError(
            f"dictionary has shape {given.shape}, but must be (bins, components) with the "
            f"{bins} bins of S, which has shape {S.shape}"
        )
    known = given.shape[1]
    start = None if activations is None else as_real("activations", activations)
    if n_components is None:
        n_components = start.shape[-2] if start is not None and start.ndim > 1 else known
        n_components = max(n_components, known) or N_COMPONENTS
    count = as_integer("n_components", n_components, max(known, 1), MAX_COMPONENTS)

    rows = contiguous_frames(S).swapaxes(1, 2)
    level = peak_of(rows)
    target = np.divide(rows, level, order="C").reshape(-1, bins)
    peaks = np.ones(count)
    peaks[:known] = peak_of(given, 0)[0]
    drawn = random_factor(generator, (count - known, bins), S)
    templates = np.concatenate([(given / peaks[:known]).T, drawn], dtype=S.dtype)
    if start is None:
        weights = random_factor(generator, (len(target), count), S) if known < count else None
        start = at_level(target, templates, weights)
    else:
        _check_activations(start, (*leading, count, frames))
        start = start.swapaxes(-1, -2).reshape(-1, count) * (peaks / level)
        start = np.minimum(start, _LOUDEST_START).astype(S.dtype)

    factors = Factors(target, start, templates, beta, known if fixed else 0)
    factors.fit(n_iter, callback)
    W, H = (np.where(f > FLOOR, f, 0) for f in (factors.templates, factors.activations))
    W, H = W.T * peaks, H * (level / peaks)
    if fixed:
        W[:, :known] = given
    if max(W.max(), H.max()) > np.finfo(S.dtype).max:
        raise ValueError(
            f"the factors would overflow {S.dtype}; scale the columns of dictionary to peak near 1"
        )
    return W.astype(S.dtype), H.astype(S.dtype).reshape(*leading, frames, count).swapaxes(-1, -2)


def as_dictionary(name: str, value: ArrayLike) -> Array:
    dictionary = as_real(name, value, f"; take np.abs({name})")
    if dictionary.ndim != 2 or not dictionary.size:
        raise ValueError(f"{name} must be (bins, components), but has shape {dictionary.shape}")
    check_values(name, dictionary, magnitude=True)
    return dictionary


def _check_activations(activations: Array, shape: tuple[int, ...]) -> None:
    if activations.shape != shape:
        raise ValueError(
            f"activations has shape {activations.shape}, but must be (..., n_components, frames), "
            f"{shape}"
        )
    check_values("activations", activations, magnitude=True)
