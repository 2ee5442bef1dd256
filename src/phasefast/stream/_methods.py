"""The frame-by-frame methods that a stream can run."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from phasefast._runtime.scalars import as_choice, as_integer
from phasefast._separation.misi import OnlineSettings

if TYPE_CHECKING:
    from phasefast._core._baseline import Kernels, Method

MAX_LOOKAHEAD = 1024


def method_maker(method: str, lookahead: int, **options: Any) -> Callable[[Kernels], Method]:
    """Checks a method's settings. An option that is None has the offline function's default."""
    as_choice("method", method, ("misi",))
    lookahead = as_integer("lookahead", lookahead, 0, MAX_LOOKAHEAD)
    given = {name: value for name, value in options.items() if value is not None}
    settings = OnlineSettings.of(
        lookahead, **{"n_iter": 7, "init": "mixture", "classic": False, **given}
    )
    return lambda module: module.online_misi_method(*settings)
