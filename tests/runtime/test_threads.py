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
from support import glibc_only, noise, run_python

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


def test_a_worker_that_is_forked_after_threads_can_use_threads():
    printed = run_python("""
        import multiprocessing
        x = np.random.default_rng(0).standard_normal(2_000_000)
        def work(threads):
            pf.set_num_threads(threads)
            total = pf.stft(x).sum()
            pf.set_num_threads(None)
            return total
        expected = work(2)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply(work, (2,)) == expected)
    """)
    assert printed == "True"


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


@pytest.mark.parametrize(
    ("setting", "threads"), [("", 6), ("1", 1), ("3,2", 3), ("999", 6), ("0", 6), ("many", 6)]
)
def test_omp_num_threads_limits_the_default(monkeypatch, setting, threads):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 6)
    monkeypatch.setattr("phasefast._runtime.threads.cpu_quotas", list)
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    pf.set_num_threads(None)
    assert pf.get_num_threads() == threads


def test_the_number_can_be_set():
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


@pytest.mark.parametrize(
    "slow_end", ["sys.slow = Slow()", "libc.__cxa_atexit(libc.usleep, wait, 0)"]
)
def test_a_program_ends_cleanly_while_daemon_threads_are_in_calls(slow_end):
    """Each asks for the GIL while Python shuts down, or afterwards, while C's handlers run."""
    printed = run_python(f"""
        import ctypes, sys, threading, time
        x = np.random.default_rng(0).standard_normal(400_000, "float32")
        V, rotator = abs(pf.stft(x)), pf.stream.Rotator(1, 16000)
        started = threading.Barrier(5)
        def for_ever(call):
            started.wait()
            while True:
                call()
        for call in (
            lambda: pf.stft(x),
            lambda: pf.griffinlim(V, n_iter=10**9),
            lambda: pf.griffinlim(V, n_iter=10**9, callback=lambda *_: None),
            lambda: rotator.process(x),
        ):
            threading.Thread(target=for_ever, args=[call], daemon=True).start()
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.3)
        libc, wait = ctypes.CDLL(None), ctypes.c_void_p(300_000)
        {slow_end}
        started.wait()
        time.sleep(0.2)
        print(threading.active_count())
    """)
    assert printed == "5"


@glibc_only
def test_helpers_outlive_a_call_but_not_a_fork():
    """Python warns of a fork if the process has other threads."""
    printed = run_python(
        """
        import os, warnings
        warnings.simplefilter("error")
        def others():
            return set(os.listdir("/proc/self/task")) - {str(os.getpid())}
        def after_a_call():
            pf.istft(np.ones((1025, 2000), "complex64"))
            return others()
        pf.set_num_threads(3)
        first = after_a_call()
        print(len(first), after_a_call() == first)
        if os.fork() == 0:
            os._exit(len(after_a_call()))
        print(os.waitstatus_to_exitcode(os.wait()[1]), len(others()), len(after_a_call()))
        """,
        OPENBLAS_NUM_THREADS="1",
    )
    assert printed.splitlines() == ["2 True", "2 0 2"]


def test_threads_may_churn_the_cache_of_plans():
    def work(seed):
        sizes = np.random.default_rng(seed).integers(2, 200, 400).tolist()
        return [pf.stft(np.ones(1), n_fft=n, window="boxcar")[0, 0] for n in sizes]

    with ThreadPoolExecutor(4) as pool:
        assert np.allclose(list(pool.map(work, range(4))), 1)
