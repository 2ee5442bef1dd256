import inspect

import pytest

import phasefast as pf
from phasefast._transform.framing import FramingOptions


def defaults(function):
    """The framing keywords aside, which a signature may spell out or take as `**framing`."""
    parameters = inspect.signature(function).parameters
    framing = {"framing", *FramingOptions.__annotations__}
    return {name: parameters[name].default for name in parameters.keys() - framing}


@pytest.mark.parametrize("name", pf.reference.__all__)
def test_the_reference_has_the_same_arguments_and_defaults(name):
    fast = getattr(pf.stream if name in pf.stream.__all__ else pf, name)
    assert defaults(getattr(pf.reference, name)) == defaults(fast)
