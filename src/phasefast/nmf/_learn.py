"""A model from an example of each source."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from phasefast._runtime.arrays import Array, as_waveform, check_values
from phasefast._runtime.scalars import (
    Callback,
    Seed,
    as_callback,
    as_generator,
    as_integer,
)
from phasefast._transform.framing import Framing, FramingOptions
from phasefast._transform.stft import stft
from phasefast.nmf._decompose import MAX_COMPONENTS, N_COMPONENTS, decompose
from phasefast.nmf._factors import as_beta, peak_of
from phasefast.nmf._fit import exponent
from phasefast.nmf._model import BETA, Model, as_list, as_names, as_sample_rate, options_of


def learn(
    examples: Mapping[str, ArrayLike] | Sequence[ArrayLike] | Array,
    *,
    sample_rate: float,
    names: Iterable[str] | None = None,
    n_components: int = N_COMPONENTS,
    beta: float = BETA,
    n_iter: int = 200,
    rng: Seed = None,
    callback: Callback | None = None,
    **framing: Unpack[FramingOptions],
) -> Model:
    """Learns a dictionary of spectra from a recording of each source on its own.

    Parameters
    ----------
    examples : for each source a waveform, `(..., samples)`, of any length and level; or a mapping
        from names to those. All of an example's channels are learned from.
    sample_rate : in Hz. The model keeps it, to refuse audio at another.
    names : for the sources, if `examples` is not a mapping
    n_components : the spectra in each dictionary; 50, like 200 iterations, is Magron's setting
    beta : 1 or 2 to factorise magnitudes, or 0 to factorise powers, as in `decompose`. 1 separated
        music better than 0.
    n_iter : the iterations for each source
    rng : for the start
    callback : as for `decompose`; the count of iterations runs on from one source to the next
    **framing : as for `stft`. Windows of about 90 ms suit music, and of 60 ms speech.

    Returns
    -------
    A `Model`

    Examples
    --------
    >>> low, high = np.sin(np.outer([0.3, 1.1], np.arange(4000)))
    >>> model = pf.nmf.learn({"low": low, "high": high}, sample_rate=8000, n_fft=256, rng=0)
    >>> model.names, model.dictionaries[0].shape
    (('low', 'high'), (129, 50))
    """
    if isinstance(examples, Mapping):
        if names is not None:
            raise TypeError("names was given, but examples is a mapping, whose keys are the names")
        names, examples = list(examples), list(examples.values())
    elif not isinstance(examples, Sequence) and getattr(examples, "ndim", 0) > 0:
        examples = as_waveform("examples", examples)
        if examples.ndim == 1:
            raise ValueError(
                f"examples has shape {examples.shape}, but must hold a waveform for each source; "
                "for one source, pass [example]"
            )
    given = as_list("examples", examples)
    names = as_names(names, len(given))
    sample_rate, beta = as_sample_rate(sample_rate), as_beta(beta)
    count = as_integer("n_components", n_components, 1, MAX_COMPONENTS)
    n_iter = as_integer("n_iter", n_iter, 0)
    generator, callback = as_generator(rng), as_callback(callback)
    checked = Framing.of(**framing)
    options = options_of(checked)
    labels = [f"examples[{key!r}]" for key in names or range(len(given))]
    waveforms = [_as_example(*pair, checked) for pair in zip(labels, given, strict=True)]

    dictionaries = []
    for j, waveform in enumerate(waveforms):
        magnitude = np.abs(stft(waveform, **options))
        magnitude /= peak_of(magnitude)
        magnitude **= exponent(beta)
        report = counting_from(j * n_iter, callback)
        W, H = decompose(magnitude, count, beta=beta, n_iter=n_iter, rng=generator, callback=report)
        is_used = H.any(-1).reshape(-1, count).any(0)
        dictionaries.append((W / peak_of(W, 0) * is_used) ** (1 / exponent(beta)))
    return Model(dictionaries, sample_rate=sample_rate, beta=beta, names=names, **options)


def counting_from(first: int, callback: Callback | None) -> Callback | None:
    return None if callback is None else lambda i, loss: callback(first + i, loss)


def _as_example(name: str, example: ArrayLike, framing: Framing) -> Array:
    waveform = as_waveform(name, example)
    if not waveform.size:
        raise ValueError(f"{name} has shape {waveform.shape}, so no samples to learn from")
    framing.check_signal(name, waveform.shape[-1])
    check_values(name, waveform, growth=16 * framing.growth)
    return waveform
