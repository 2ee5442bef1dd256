"""Times each call beside its peers, and ends with the ratios to the fastest of them."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import time
from collections.abc import Callable, Iterator

import pytest
from grid import GRIDS, Grid
from peak_memory import peak_memory
from timings import DEFAULT, OURS, Timing, speed_table, variants

import phasefast as pf
from phasefast import _core

TIMINGS: list[Timing] = []

#: How long to go on timing one contender on one case.
SECONDS = 0.1

#: A call that takes longer is timed only twice. Its first run may compile, or touch new memory.
LONG_SECONDS = 0.5


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--grid", choices=GRIDS, default="quick", help="how many sizes to time")
    parser.addoption("--seed", type=int, default=0, help="draws the sizes of the fresh cases")
    parser.addoption(
        "--variants",
        action="store_true",
        help="also time phasefast on the other instruction sets, in float64 and on two threads",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.option.benchmark_columns = ["min", "median", "rounds"]
    config.addinivalue_line("filterwarnings", "ignore")  # the peers' are not ours to mend
    config.addinivalue_line("markers", "no_variants: times only the default")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    option = metafunc.config.getoption
    grid = Grid(option("grid"), option("seed"))
    choices = {
        "case": grid.cases(iterative=False),
        "iterative_case": grid.cases(iterative=True),
        "clip": grid.clips(),
        "factorization": grid.factorizations(),
        "variant": variants() if option("variants") else [DEFAULT],
    }
    for name, values in choices.items():
        if name in metafunc.fixturenames:
            metafunc.parametrize(name, values, ids=str)


def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    """The peers have no variants, and the contenders on one case follow each other."""
    groups: dict[str, list[pytest.Function]] = {}
    for item in items:
        rest = dict(item.callspec.params)
        contender, variant = rest.pop("contender"), rest.pop("variant")
        varies = contender == OURS and not item.get_closest_marker("no_variants")
        if varies or variant == DEFAULT:
            groups.setdefault(f"{item.originalname} {rest}", []).append(item)
    items[:] = [item for group in groups.values() for item in group]


@pytest.fixture
def dtype(variant: str) -> Iterator[str]:
    """Sets the variant up."""
    widest = _core.instruction_set
    _core.use(variant if variant in _core.INSTRUCTION_SETS else widest)
    pf.set_num_threads(2 if variant == "2 threads" else 1)
    yield "float64" if variant == "float64" else "float32"
    _core.use(widest)


@pytest.fixture
def smoke(request: pytest.FixtureRequest) -> bool:
    return request.config.getoption("grid") == "smoke"


@pytest.fixture
def race(benchmark, contender: str, variant: str, dtype: str) -> Callable[..., None]:
    """`race(call, case, function)` times the test's `contender` on that case."""

    def run(call: str, case: object, function: Callable[[], object]) -> None:
        benchmark.group = f"{call} {case}"
        benchmark.name = contender if variant == DEFAULT else f"{contender}, {variant}"
        with peak_memory() as memory:
            benchmark.pedantic(function)
        if benchmark.disabled:
            return
        stats = benchmark.stats.stats
        rounds = []
        while sum(rounds) < SECONDS or (len(rounds) < 3 and sum(rounds) < LONG_SECONDS):
            start = time.perf_counter()
            function()
            rounds.append(time.perf_counter() - start)
        stats.data.extend(rounds)
        timing = Timing(call, str(case), contender, variant, min(stats.data), memory.bytes)
        benchmark.extra_info.update(timing._asdict())
        TIMINGS.append(timing)

    return run


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter) -> None:
    if TIMINGS:
        terminalreporter.section("times as fast as the fastest peer, and as the numpy reference")
        terminalreporter.write_line(speed_table(TIMINGS))
        pf.show_config()
