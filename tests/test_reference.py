import ast
import inspect
from pathlib import Path

import pytest
from support import ITERATIVE, noise, relative_error, run_python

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


@pytest.mark.parametrize(("length", "center"), [(500, True), (500, False), (40, False)])
def test_one_frame_is_inverted_alike_at_any_length(length, center):
    V = abs(pf.stft(noise(64), n_fft=64, center=False))
    options = {"length": length, "center": center, "n_iter": 3, "rng": 0, "window": "hamming"}
    expected = pf.griffinlim(V, **options)
    assert relative_error(pf.reference.griffinlim(V, **options), expected) < ITERATIVE[V.dtype]


def test_nothing_in_the_package_imports_the_reference():
    package, importers = Path(pf.__file__).parent, set()
    for file in package.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [getattr(node, "module", None) or "", *(alias.name for alias in node.names)]
                if any("reference" in name.split(".") for name in names):
                    importers.add(file.relative_to(package).parts[0])
    assert importers == {"reference", "__init__.py"}  # which names it for type checkers only
    assert run_python("import sys; print('phasefast.reference' in sys.modules)") == "False"
