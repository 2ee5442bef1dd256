import ctypes
import gc

import pytest
from support import glibc_only, peak_megabytes, run_python

import phasefast as pf

pytestmark = glibc_only


def bytes_allocated():
    class Counts(ctypes.Structure):
        _fields_ = [("all", ctypes.c_size_t * 10)]

    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Counts
    *_, mapped, _, _, in_heap, _, _ = mallinfo().all
    return mapped + in_heap


SETUP = """
    framing = dict(n_fft=N_FFT, win_length=256, hop_length=128, channels=2)
    x = np.random.default_rng(0).standard_normal((1024, 2), "float32").T
    X = pf.stft(x, n_fft=N_FFT, win_length=256, hop_length=128)
    V = np.abs(pf.stft([x, x], n_fft=N_FFT, win_length=256, hop_length=128))
    answer, sources, rotated = V[..., :1], np.empty((2, 2, 1024), "float32"), np.empty_like(x)
    separator = pf.stream.Separator(lambda frames: answer, 2, init="sinusoidal", **framing)
    others = [
        pf.stream.Separator(lambda frames: answer, 2, method=method, **framing)
        for method in ("wiener", "anisotropic_wiener", "pu_iter")
    ]
    rotator, tracker = pf.stream.Rotator(1, 16000, channels=2), pf.stream.NoiseTracker()
    denoisers = [pf.stream.Denoiser(16000, look_ahead=a, channels=2) for a in (False, True)]
    stft, istft = pf.stream.STFT(**framing), pf.stream.ISTFT(**framing)
    effect = pf.stream.Effect(lambda frames: frames, **framing)
    misi = pf.stream.OnlineMISI(2, **framing)
"""


@pytest.mark.parametrize("n_fft", [512, 400, 1021])
def test_the_audio_path_allocates_only_the_arrays_that_it_hands_over(
    isa, allocation_counter, n_fft
):
    """Each numpy array here is one `malloc`. There is none beyond those, and no lock is taken."""
    printed = run_python(
        SETUP.replace("N_FFT", str(n_fft))
        + """
    import ctypes
    counter = ctypes.PyDLL(None)
    calls = [
        lambda: rotator.process(x, out=rotated),
        *(lambda d=d: d.process(x, out=rotated) for d in denoisers),
        lambda: stft.process(x),
        lambda: istft.process(X),
        lambda: misi.process(X, V),
        lambda: tracker(X),
        *(lambda s=s: s.process(x, out=sources) for s in (separator, *others)),
        lambda: effect.process(x, out=rotated),
    ]
    for call in calls:
        call(), counter.allocations(), counter.locks()
        before, locks = counter.allocations(), counter.locks()
        for _ in range(50):
            call()
        print((counter.allocations() - before) / 50, counter.locks() - locks)
    locks = counter.locks()
    pf.stft(x)  # it takes the GIL back, which shows that locks are counted
    print(counter.locks() > locks)
    """,
        LD_PRELOAD=allocation_counter,
        PHASEFAST_ISA=isa,
    )
    # A separator or an effect has eight frames for the estimator, and one array of its answers.
    assert printed.splitlines() == [*["0.0 0"] * 3, *["1.0 0"] * 4, *["9.0 0"] * 5, "True"]


def test_an_hour_leaves_memory_flat_and_the_output_the_same():
    """The input repeats, so the output must too."""
    setup = """
        framing = dict(n_fft=512, win_length=256, hop_length=128)
        second = np.random.default_rng(0).standard_normal(16000, "float32")
        estimate = lambda frames: abs(np.array([frames.real, frames.imag]))
        separator = pf.stream.Separator(estimate, 2, n_iter=1, frames_per_call=25, **framing)
        rotator = pf.stream.Rotator(1, 16000)
        stft, istft = pf.stream.STFT(**framing), pf.stream.ISTFT(**framing)
        def step():
            frames = stft.process(second)
            return [*separator.process(second), rotator.process(second), istft.process(frames)]
        early = [step() for _ in range(5)][-1]
    """
    work = """
        for _ in range(3600):
            late = step()
        assert np.abs(np.subtract(early, late)).max() < 1e-5
    """
    assert peak_megabytes(setup, work) < 2


def test_a_callback_keeps_the_gil_while_it_converts_an_array(allocation_counter):
    """Taking the GIL back takes a lock."""
    printed = run_python(
        """
    import ctypes
    counter, answer = ctypes.PyDLL(None), np.ones((2, 1025, 2))
    stream = pf.stream.Separator(lambda frames: answer, 2, frames_per_call=2, dtype="float32")
    block = np.ones(4096)
    stream.process(block), counter.locks()
    locks = counter.locks()
    stream.process(block)
    print(counter.locks() - locks)
    """,
        LD_PRELOAD=allocation_counter,
    )
    assert printed == "0"


@pytest.mark.parametrize(
    "make",
    [
        "STFT(channels=64)",
        "ISTFT(channels=64)",
        "Effect(abs, channels=64, frames_per_call=20)",
        "OnlineMISI(3, lookahead=30, channels=8)",
        *(
            f"Separator(abs, 4, method={method!r}, channels=16)"
            for method in ("misi", "wiener", "anisotropic_wiener", "pu_iter", None)
        ),
        "Separator(abs, 4, n_fft=16, channels=256)",
        "Denoiser(48000, channels=16)",
        "Denoiser(48000, channels=4, look_ahead=True)",
        "Rotator(1, 48000, channels=64)",
    ],
)
def test_a_stream_holds_about_the_memory_that_it_states(monkeypatch, make):
    stated = []
    monkeypatch.setattr("phasefast.stream._ports.check_memory", lambda _, n: stated.append(n))
    eval(make, vars(pf.stream).copy())  # its plans stay in the cache
    gc.collect()
    before = bytes_allocated()
    stream = eval(make, vars(pf.stream).copy())
    assert 0.7 < stated[-1] / (bytes_allocated() - before) < 1.4, stream
