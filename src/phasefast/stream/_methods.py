"""The frame-by-frame methods that a stream can run."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from phasefast._runtime.limits import MAX_LOOKAHEAD
from phasefast._runtime.scalars import as_choice, as_integer
from phasefast._separation.misi import OnlineSettings
from phasefast._separation.pu_iter import PuIterSettings
from phasefast._separation.wiener import AnisotropicSettings

if TYPE_CHECKING:
    from phasefast._core._baseline import Kernels, Method

#: The options that each method has.
_OPTIONS = {
    "misi": ("n_iter", "init", "classic"),
    "wiener": (),
    "anisotropic_wiener": ("kappa",),
    "pu_iter": ("n_iter", "init", "rng"),
}


def method_maker(method: str | None, lookahead: int, **options: Any) -> Callable[[Kernels], Method]:
    """Checks a method's settings. An option that is None has the offline function's default."""
    own_options = () if method is None else _OPTIONS[as_choice("method", method, _OPTIONS)]
    lookahead = as_integer("lookahead", lookahead, 0, MAX_LOOKAHEAD)
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() - own_options:
        owners = " and ".join(repr(other) for other in _OPTIONS if name in _OPTIONS[other])
        raise ValueError(f"{name} is an option of {owners}, but method is {method!r}; leave it out")
    if method == "misi":
        online = OnlineSettings.of(lookahead, **given)
        return lambda module: module.online_misi_method(*online)
    if method == "anisotropic_wiener":
        model = AnisotropicSettings.of(**given)
        return lambda module: module.anisotropic_wiener_method(*model)
    if method == "pu_iter":
        settings = PuIterSettings.of(**given)
        return lambda module: module.pu_iter_method(*settings)
    if method == "wiener":
        return lambda module: module.wiener_method()
    return lambda module: module.own_output_method()
