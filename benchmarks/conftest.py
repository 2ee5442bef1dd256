"""Times each call beside its peers, and ends the report with the ratios to the fastest of them."""

from __future__ import annotations

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import statistics
import time
from collections import defaultdict
from collections.abc import Callable

import pytest
from grid import GRIDS, cases

import phasefast as pf

#: For each call and case, the least time that each contender took.
TIMES: dict[str, dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))

#: How long to go on timing one contender on one case.
SECONDS = 0.1


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--grid", choices=GRIDS, default="quick", help="how many sizes to time")
    parser.addoption("--dtype", choices=("float32", "float64"), default="float32")
    parser.addoption("--threads", type=int, default=1, help="for phasefast; peers always get one")


def pytest_configure(config: pytest.Config) -> None:
    pf.set_num_threads(config.getoption("threads"))
    config.option.benchmark_columns = ["min", "median", "rounds"]
    config.addinivalue_line("filterwarnings", "ignore")  # the peers' are not ours to mend


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    for name, iterative in (("case", False), ("iterative_case", True)):
        if name in metafunc.fixturenames:
            metafunc.parametrize(name, cases(metafunc.config.getoption("grid"), iterative), ids=str)


@pytest.fixture
def dtype(request: pytest.FixtureRequest) -> str:
    return request.config.getoption("dtype")


@pytest.fixture
def race(benchmark, contender: str) -> Callable[[str, object, Callable[[], object]], None]:
    """`race(call, case, function)` times the test's `contender` on that case."""

    def run(call: str, case: object, function: Callable[[], object]) -> None:
        benchmark.group, benchmark.name = f"{call} {case}", contender
        benchmark.extra_info.update(call=call, case=str(case), contender=contender)
        start = time.perf_counter()
        function()
        first = time.perf_counter() - start
        if benchmark.disabled:
            return
        if first < 0.5:  # the first call may have made plans or compiled
            start = time.perf_counter()
            function()
            first = time.perf_counter() - start
        benchmark.pedantic(function, rounds=max(int(SECONDS / first), 3 if first < 0.3 else 1))
        TIMES[call][str(case)][contender] = benchmark.stats.stats.min

    return run


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter) -> None:
    if not TIMES:
        return
    terminalreporter.section("times faster than the fastest peer, and than the numpy reference")
    write = terminalreporter.write_line
    write(f"{'call':24}{'cases':>6}{'mean':>8}{'worst':>8}{'reference':>11}  worst case")
    for call, by_case in TIMES.items():
        ratios, to_reference = [], []
        for case, times in by_case.items():
            peers = {name: seconds for name, seconds in times.items() if name != "phasefast"}
            if peers and "phasefast" in times:
                fastest = min(peers, key=peers.__getitem__)
                ratios.append((peers[fastest] / times["phasefast"], f"{case}, {fastest}"))
                if "reference" in peers:
                    to_reference.append(peers["reference"] / times["phasefast"])
        if ratios:
            mean = statistics.geometric_mean(ratio for ratio, _ in ratios)
            reference = f"{statistics.geometric_mean(to_reference):.1f}" if to_reference else "-"
            worst, where = min(ratios)
            write(f"{call:24}{len(ratios):6}{mean:8.1f}{worst:8.1f}{reference:>11}  {where}")
    pf.show_config()
