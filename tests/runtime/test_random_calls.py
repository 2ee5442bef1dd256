"""Nothing that a caller passes can crash the interpreter, or raise an undocumented error.

`--random-cases` sets how many cases there are. After a crash, `-s` shows the seed of the last one.
"""

import ast
import math
from pathlib import Path

import pytest
from random_calls import bindings, public
from random_calls.draw import Draw

import phasefast as pf
from phasefast import _core

CASES = {
    f"{layer.__name__.partition('.')[2]}.{case.__name__}": case
    for layer in (bindings, public)
    for case in layer.CASES
}


def run(case, seed):
    """The calls that returned, and the error that ended the case, if one did."""
    draw = Draw(seed)
    try:
        case(draw)
    except (ValueError, TypeError, MemoryError) as error:
        return draw.returned, error
    return draw.returned, None


@pytest.mark.parametrize("name", CASES)
def test_a_call_returns_or_is_refused(isa, name, request):
    count = math.ceil(
        request.config.getoption("random_cases") / len(CASES) / len(_core.available())
    )
    refused = 0
    for number in range(count):
        print(seed := f"{name} {isa} {number}")
        _, error = run(CASES[name], seed)
        refused += error is not None
        assert name.startswith("bindings") or "the kernel" not in str(error), "Python must explain"
    assert refused < count / 2, "too few cases reach a kernel"


def reached(layer):
    return {name for case in layer.CASES for seed in range(100) for name in run(case, seed)[0]}


def test_the_cases_reach_every_binding():
    stubs = ast.parse(Path(_core.__file__).with_name("_baseline.pyi").read_text())
    names = {node.name for node in ast.walk(stubs) if isinstance(node, ast.FunctionDef)}
    assert names - reached(bindings) == {"__hash__"}


def test_the_cases_reach_every_public_call():
    modules = pf, pf.metrics, pf.nmf, pf.stream
    names = {name for m in modules for name in m.__all__ if callable(getattr(m, name))}
    without_arrays = {"get_num_threads", "set_num_threads", "show_config", "patch_librosa", "load"}
    assert names - reached(public) == without_arrays
