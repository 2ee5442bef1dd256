from types import SimpleNamespace

import pytest
from support import glibc_only, peak_megabytes, run_python

from phasefast._runtime.cache import PlanCache

pytestmark = glibc_only


def test_frames_cost_no_allocations(isa, allocation_counter):
    """A call allocates its scratch, and then no more however many frames it transforms."""
    printed = run_python(
        """
        import ctypes
        allocations = ctypes.CDLL(None).allocations
        def count(length, n_fft):
            stems = np.ones((2, length), "float32")
            x, V = stems.sum(0), abs(pf.stft(stems, n_fft=n_fft))
            before = allocations()
            pf.istft(pf.stft(x, n_fft=n_fft), n_fft=n_fft)
            pf.online_misi(x, V, n_fft=n_fft, init="sinusoidal")
            pf.anisotropic_wiener(x, V, n_fft=n_fft)
            pf.pu_iter(x, V, n_fft=n_fft, n_iter=2)
            return allocations() - before
        for n_fft in (400, 512, 1021, 1616, 441):
            count(5000, n_fft)
            print(count(5000, n_fft), count(100_000, n_fft))
        """,
        LD_PRELOAD=allocation_counter,
        PHASEFAST_ISA=isa,
        OMP_NUM_THREADS="1",
    )
    for line in printed.splitlines():
        few_frames, many_frames = map(int, line.split())
        assert 0 < many_frames <= few_frames


def test_the_measure_sees_memory_that_is_freed_again_and_none_from_before():
    setup = "np.ones(25_000_000).sum()"
    assert peak_megabytes(setup, "np.ones(5_000_000).sum()") == pytest.approx(40, abs=3)


def test_a_new_length_at_each_call_leaves_memory_bounded():
    work = "for n in range(10_000, 20_000): pf.rotate(x[:n], 1.0)"
    assert peak_megabytes("x = np.ones(20_000, 'float32')", work) < 20


def test_a_new_length_and_framing_at_each_of_the_other_calls_leave_memory_bounded():
    calls = """(
        pf.hilbert,
        pf.min_peak_angle,
        lambda x: pf.metrics.rotation_invariant_sdr(x, x),
        lambda x: pf.istft(pf.stft(x, n_fft=len(x) // 8 * 2)),
        lambda x: pf.stream.STFT(n_fft=len(x) // 4).process(x),
    )"""
    setup = f"x = np.ones(11_000, 'float32'); calls = {calls}; [call(x) for call in calls]"
    work = "for n in range(1000, 11_000): calls[n % 5](x[:n])"
    assert peak_megabytes(setup, work) < 64 + 20  # the cache of framings, and the heap's slack


def test_the_transforms_need_only_a_fixed_scratch():
    setup = "x = np.ones(10_000_000, 'float32'); S = np.ones((19532, 1025), 'complex64').T"
    work = "pf.stft(x, out=S, pad_mode='reflect'); pf.istft(S, length=len(x), out=x)"
    assert peak_megabytes(setup, work) < 10


@pytest.mark.parametrize("clicks", ["[10_000_000]", "::100_000"])
def test_declick_needs_only_its_result_and_a_fixed_scratch(clicks):
    setup = f"""
        x = np.random.default_rng(0).standard_normal(27_500_000, "float32")
        damaged = np.zeros(len(x), bool)
        damaged[{clicks}] = True
        pf.declick(x[:9000], np.arange(9000) == 4000)  # it imports scipy
    """
    assert peak_megabytes(setup, "pf.declick(x, damaged, n_iter=1)") < 110 + 20


def test_the_plan_cache_drops_the_least_recently_used():
    cache = PlanCache(max_bytes=100, max_count=3)
    for key, size in [("a", 40), ("b", 40), ("too large", 101)]:
        cache.add(key, SimpleNamespace(nbytes=size))
    cache.get("a")
    cache.add("c", SimpleNamespace(nbytes=40))
    assert [cache.get(key) is not None for key in ("a", "b", "c", "too large")] == [1, 0, 1, 0]
