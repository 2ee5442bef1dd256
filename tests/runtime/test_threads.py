import multiprocessing
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from calls import CALLS, ON_ARRAYS, over
from support import noise, run_python

import phasefast as pf


@over(CALLS)
@pytest.mark.parametrize("shape", [(1_200_001,), (5, 100_000)])
def test_results_do_not_depend_on_the_number_of_threads(call, shape):
    array = call.prepare(noise(2, *shape, dtype="float32"))
    pf.set_num_threads(1)
    expected = call.run(array)
    pf.set_num_threads(3)
    assert np.array_equal(call.run(array), expected)


def test_eight_python_threads_at_once():
    def work(length):
        stems = noise(2, 2, length // 2)
        return [call.run(call.prepare(stems)) for call in ON_ARRAYS.values()]

    lengths = range(1000, 1048, 2)  # more plans than the cache keeps
    with ThreadPoolExecutor(8) as pool:
        for results, length in zip(pool.map(work, lengths), lengths, strict=True):
            assert all(map(np.array_equal, results, work(length), strict=True))


def test_a_forked_child_works_and_a_worker_takes_one_thread():
    printed = run_python("""
        import multiprocessing
        x = np.random.default_rng(0).standard_normal(2_000_000)
        def work(threads):
            default = pf.get_num_threads()
            pf.set_num_threads(threads)
            total = pf.stft(x).sum()
            pf.set_num_threads(None)
            return default, total
        _, expected = work(2)
        pf.get_num_threads()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            default, total = pool.apply(work, (2,))
        print(default, total == expected)
    """)
    assert printed == "1 True"


def test_every_call_gives_the_same_in_a_child_forked_after_threads():
    def work():
        pf.stft(noise(2_000_000, dtype="float32"))
        return [call.run(call.prepare(noise(2, 2, 700))) for call in ON_ARRAYS.values()]

    pf.set_num_threads(2)
    expected = work()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(not all(map(np.array_equal, work(), expected, strict=True))),
        daemon=True,
    )
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_settings():
    assert run_python("print(pf.get_num_threads())", OMP_NUM_THREADS="1") == "1"
    assert (
        1 <= int(run_python("print(pf.get_num_threads())", OMP_NUM_THREADS="999")) <= os.cpu_count()
    )
    pf.set_num_threads(5)
    assert pf.get_num_threads() == 5
    with pytest.raises(ValueError, match="n must be at least 1"):
        pf.set_num_threads(0)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    "endless",
    [
        lambda x, V: pf.griffinlim(V, n_iter=10**9),
        lambda x, V: pf.reconstruct(V, method="admm", n_iter=10**9),
        lambda x, V: pf.beta_misi(x, V, n_iter=10**9),
        lambda x, V: pf.misi(x, V, n_iter=10**9),
        lambda x, V: pf.online_misi(x, V, n_iter=10**9),
        lambda x, V: pf.pu_iter(x, V, n_iter=10**9),
        lambda x, V: pf.nmf.decompose(V, 2, n_iter=10**9),
    ],
)
def test_ctrl_c_stops_a_call_that_would_never_end(threads, endless):
    """The signal comes from a Python thread, so this also shows that the GIL is released."""
    stems = noise(2, 2, 200_000, dtype="float32")
    x, V = stems.sum(0), np.abs(pf.stft(stems))
    pf.set_num_threads(threads)
    sender = threading.Thread(target=lambda: (time.sleep(0.3), signal.raise_signal(signal.SIGINT)))
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    sender.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            endless(x, V)
    finally:
        sender.join()
        signal.signal(signal.SIGINT, inherited)
