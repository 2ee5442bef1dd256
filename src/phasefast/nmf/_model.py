"""A dictionary for each source, and all that is needed to use them."""

from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from phasefast._runtime.limits import MAX_SOURCES
from phasefast._runtime.scalars import (
    as_integer,
    as_number,
)
from phasefast._transform.framing import Framing, FramingOptions
from phasefast.nmf import _file
from phasefast.nmf._decompose import as_dictionary
from phasefast.nmf._estimator import Estimator
from phasefast.nmf._factors import as_beta

BETA = 1

#: Iterations that fit the activations to a mixture.
N_ITER = 50


class Model:
    """What each source sounds like. `learn` makes one, and so can dictionaries of your own.

    Parameters
    ----------
    dictionaries : for each source, `(bins, components)`: magnitude spectra, whatever `beta` is
    sample_rate : in Hz
    beta : the divergence to fit them with. With 0 their squares add up, and otherwise they do.
    names : None, or one for each source
    **framing : as for `stft`, but `pad_mode` must be a name, and `center` True or False

    Attributes
    ----------
    dictionaries, sample_rate, beta, names : as given; the sequences are tuples

    Examples
    --------
    >>> model = pf.nmf.Model([np.eye(129)[:, :20], np.eye(129)[:, 20:]], sample_rate=8000)
    >>> model.n_sources, model.framing["n_fft"]
    (2, 256)
    """

    def __init__(
        self,
        dictionaries: Iterable[ArrayLike],
        *,
        sample_rate: float,
        beta: float = BETA,
        names: Iterable[str] | None = None,
        **framing: Unpack[FramingOptions],
    ) -> None:
        self.dictionaries = tuple(
            as_dictionary(f"dictionaries[{j}]", dictionary).copy()
            for j, dictionary in enumerate(as_list("dictionaries", dictionaries))
        )
        self.sample_rate, self.beta = as_sample_rate(sample_rate), as_beta(beta)
        self.names = as_names(names, len(self.dictionaries))
        checked = Framing.of_spectrogram("dictionaries[0]", self.dictionaries[0].shape, framing)
        self._framing = options_of(checked)
        for j, dictionary in enumerate(self.dictionaries):
            dictionary.flags.writeable = False
            if len(dictionary) != checked.bins:
                raise ValueError(
                    f"dictionaries[{j}] has {len(dictionary)} bins, but the first has "
                    f"{checked.bins}"
                )

    @property
    def n_sources(self) -> int:
        """The number of dictionaries."""
        return len(self.dictionaries)

    @property
    def framing(self) -> FramingOptions:
        """The keywords of the model's STFT, to pass on as `**model.framing`."""
        return self._framing.copy()

    def __repr__(self) -> str:
        sizes = tuple(dictionary.shape[1] for dictionary in self.dictionaries)
        return (
            f"<phasefast.nmf.Model names={self.names} components={sizes} beta={self.beta} "
            f"sample_rate={self.sample_rate} n_fft={self._framing['n_fft']} "
            f"hop_length={self._framing['hop_length']}>"
        )

    def estimator(self, *, sample_rate: float, n_iter: int = N_ITER) -> Estimator:
        """A function from a mixture's frames to the sources' magnitudes, for `stream.Separator`.

        Each frame is fitted on its own, so the estimator adds no delay, and its magnitudes are
        those of `separate(method="nmf")`.

        Parameters
        ----------
        sample_rate : the stream's, which must be the model's
        n_iter : the iterations for each frame

        Examples
        --------
        >>> tones = np.sin(np.outer([0.3, 1.1], np.arange(4000)))
        >>> model = pf.nmf.learn(tones, sample_rate=8000, n_components=2, n_fft=256, rng=0)
        >>> estimator = model.estimator(sample_rate=8000)
        >>> stream = pf.stream.Separator(estimator, model.n_sources, **model.framing)
        >>> stream.process(tones.sum(0)[:160]).shape
        (2, 160)
        """
        n_fft = checked_framing(self, sample_rate, {}).n_fft
        return Estimator(self.dictionaries, self.beta, n_fft, as_integer("n_iter", n_iter, 0))

    def save(self, path: _file.FilePath) -> None:
        """Write the model as an `.npz` file, under exactly this name.

        An existing file is replaced only once the new one is complete.
        """
        settings = {"sample_rate": float(self.sample_rate), "beta": self.beta, **self._framing}
        _file.write(_file.as_path(path), self.dictionaries, self.names, settings)

    @staticmethod
    def load(path: _file.FilePath) -> Model:
        """Read what `save` wrote. Nothing is unpickled.

        A file that is foreign, damaged or of a later format version is a `ValueError`.

        Examples
        --------
        >>> pf.nmf.Model([np.ones((129, 3))], sample_rate=8000, names=["hum"]).save("model.npz")
        >>> pf.nmf.load("model.npz").names
        ('hum',)
        """
        path = _file.as_path(path)
        arguments = _file.read(path)
        try:
            return Model(**arguments)
        except (TypeError, ValueError) as error:
            raise _file.damaged(path, error) from None


load = Model.load


def checked_framing(model: Model, sample_rate: float, framing: FramingOptions) -> Framing:
    """The model's. Refuses a sample rate or framing keywords that differ from it."""
    if as_sample_rate(sample_rate) != model.sample_rate:
        raise ValueError(
            f"sample_rate is {as_sample_rate(sample_rate)}, but the model was learned at "
            f"{model.sample_rate} Hz; resample the audio, or learn a model at its rate"
        )
    own: dict[str, Any] = dict(model.framing)
    given: dict[str, Any] = dict(framing)
    for name, value in given.items():
        if name in ("window", "pad_mode") or name not in own:
            other = Framing.of(**{**own, name: value})
            value = getattr(other, name)
        if name == "window" and not np.allclose(other.window, own[name], 0, 1e-6):
            raise ValueError("window is not the one that the model was learned with; omit it")
        if name != "window" and value is not None and not np.array_equal(value, own[name]):
            raise ValueError(
                f"{name} is {value!r}, but the model was learned with {own[name]!r}; omit it"
            )
    return Framing.of(**own)


def as_sample_rate(sample_rate: float) -> float:
    """An `int` if it is whole, as audio libraries want it."""
    rate = as_number("sample_rate", sample_rate, 1, 1e9)
    return int(rate) if rate.is_integer() else rate


def as_list(name: str, values: Any) -> list[Any]:
    if isinstance(values, (str, bytes)) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list with an entry for each source, but is {values!r}")
    entries = list(values)
    if not entries:
        raise ValueError(f"{name} is empty; pass an entry for each source")
    if len(entries) > MAX_SOURCES:
        raise ValueError(
            f"{name} holds {len(entries)} sources, but must hold at most {MAX_SOURCES}"
        )
    return entries


def as_names(names: Iterable[str] | None, count: int) -> tuple[str, ...] | None:
    if names is None:
        return None
    given = as_list("names", names)
    if not all(isinstance(name, str) for name in given):
        raise TypeError(f"names must be strings, but are {given}")
    if len(given) != count or len(set(given)) != count:
        raise ValueError(
            f"names is {given}, but must be {count} different ones, one for each source"
        )
    if not all(name and "\0" not in name for name in given):  # numpy drops a NUL at the end
        raise ValueError(f"names is {given}, but none may be empty or hold a NUL")
    return tuple(map(str, given))


def options_of(framing: Framing) -> FramingOptions:
    if callable(framing.pad_mode):
        raise TypeError("pad_mode must be a name, since a model cannot save a function")
    if framing.center == "same":
        raise ValueError("center must be True or False, since a model cannot save 'same'")
    framing.check_invertible()
    window = framing.window.copy()
    window.flags.writeable = False
    return {**framing.options, "window": window}
