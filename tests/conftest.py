import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import phasefast as pf
from phasefast import _core

# The same examples on every run. The fixtures below hold no state that an example could change.
settings.register_profile(
    "phasefast",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("phasefast")


def pytest_addoption(parser):
    parser.addoption(
        "--random-cases", type=int, default=3000, help="how many seeded random calls to make"
    )
    parser.addoption("--large", action="store_true", help="also run the tests that take 10 GB")


def pytest_report_header():
    return f"phasefast {pf.__version__}, instruction sets: {', '.join(_core.available())}"


@pytest.fixture(params=_core.available())
def isa(request):
    """Runs a test on each instruction set that this machine has."""
    default = _core.instruction_set
    _core.use(request.param)
    yield request.param
    _core.use(default)


@pytest.fixture(params=["float32", "float64"])
def dtype(request):
    return np.dtype(request.param)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def allocation_counter(tmp_path_factory):
    """A library for LD_PRELOAD."""
    library = tmp_path_factory.mktemp("counter") / "counter.so"
    source = Path(__file__).with_name("count_allocations.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-O1", "-o", library, source, "-ldl"], check=True)
    return str(library)


@pytest.fixture(autouse=True)
def _default_threads():
    yield
    pf.set_num_threads(None)


@pytest.fixture
def any_scale(monkeypatch):
    """Lets magnitudes at any level reach the offline kernels, as they can in a stream, or in a few
    frames of a long signal."""
    monkeypatch.setattr("phasefast._separation.problem.check_scale", lambda *_: None)
