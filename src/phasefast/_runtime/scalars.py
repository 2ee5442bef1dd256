"""Checks of the arguments that are not arrays."""

import math
import numbers
import operator
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

#: `callback(iteration, loss)`
type Callback = Callable[[int, float], object]

#: What `numpy.random.default_rng` takes.
type Seed = Any


def as_integer(name: str, value: Any, low: int, high: int = 2**62) -> int:
    try:
        if value is True or value is False:
            raise TypeError
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, but is {value!r}") from None
    if not low <= number <= high:
        bound = f"at least {low}" if number < low else f"at most {high}"
        raise ValueError(f"{name} must be {bound}, but is {number}")
    return number


def as_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    if type(value) not in (float, int):  # asking an abstract class is slow
        if getattr(value, "ndim", None) == 0:  # an array or a tensor of one number
            value = value.item()
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise TypeError(f"{name} must be a real number, but is {value!r}")
    number = float(value)
    if not math.isfinite(number):
        raise ValueError(f"{name} must be finite, but is {number}")
    if not low <= number <= high:
        bound = f"at least {low:g}" if number < low else f"at most {high:g}"
        raise ValueError(f"{name} must be {bound}, but is {number:g}")
    return number


def as_positive(name: str, value: Any) -> float:
    number = as_number(name, value)
    if number <= 0:
        raise ValueError(f"{name} must be positive, but is {number:g}")
    return number


def as_flag(name: str, value: Any) -> bool:
    if value is True or value is False:
        return value
    if isinstance(value, (np.bool_, numbers.Integral)) and value in (0, 1):
        return bool(value)
    raise TypeError(f"{name} must be True or False, but is {value!r}")


def as_choice[Choice](name: str, value: Choice, choices: Collection[str | None]) -> Choice:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ValueError(f"{name} is {value!r}; use one of {', '.join(map(repr, choices))}")
    return value


def as_axis(name: str, value: Any, ndim: int) -> int:
    return as_integer(name, value, -ndim, ndim - 1) % ndim


def as_callback(callback: Any) -> Callback | None:
    if callback is None:
        return None
    if not callable(callback):
        raise TypeError(f"callback must be a function of (iteration, loss), but is {callback!r}")
    checked: Callback = callback
    return checked


def as_generator(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"rng must be None, a seed or a numpy Generator, but is {rng!r}: {error}"
        ) from None
