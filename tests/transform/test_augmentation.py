import pickle
import random

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from support import glibc_only, noise, peak_megabytes, relative_error, run_python

import phasefast as pf

SQUARE = np.repeat(np.float32([1, -1]), 50)


def angles_of(transform, count=5):
    return [(transform(SQUARE), transform.parameters["angle"])[1] for _ in range(count)]


def test_the_parameters_describe_the_result(isa, dtype):
    x, transform = noise(2, 1001, dtype=dtype).clip(-1, 1), pf.RandomRotation(rng=0)
    y, drawn = transform(x, 16000), transform.parameters
    assert y.dtype == dtype
    assert drawn["should_apply"]
    assert drawn["gain"] < 1
    assert relative_error(y, drawn["gain"] * pf.reference.rotate(x, drawn["angle"])) < 1e-6


@pytest.mark.parametrize(("low", "high"), [(-np.pi, np.pi), (0.5, 1)])
def test_angles_are_uniform(low, high):
    angles = angles_of(pf.RandomRotation(min_angle=low, max_angle=high, rng=0), 1000)
    assert low <= min(angles) <= max(angles) <= high
    assert scipy.stats.kstest(angles, "uniform", (low, high - low)).pvalue > 0.01


def test_p_is_the_share_of_clips_that_are_rotated():
    assert np.count_nonzero(angles_of(pf.RandomRotation(0.3, rng=0), 1000)) in range(260, 340)
    never = pf.RandomRotation(p=0)
    assert never(SQUARE) is SQUARE
    assert never.parameters == {"should_apply": False, "angle": 0, "gain": 1}


@given(st.integers(0, 1000), st.sampled_from([1, 0.9, 0.1]), st.integers(3, 500))
def test_what_was_within_the_peak_stays_within_it(dtype, seed, peak, length):
    x = np.sign(noise(2, length, dtype=dtype, seed=seed)) * np.nextafter(dtype.type(peak), 0)
    assert float(np.abs(pf.RandomRotation(peak=peak, rng=seed)(x)).max()) <= peak


@pytest.mark.parametrize(
    ("level", "peak", "expected"),
    [(0.1, 1, 0.3), (0.5, 1, 1), (5, 1, 5), (0.1, 0, 0.1), (1, None, 3)],
)
def test_the_gain_is_no_lower_than_it_must_be(level, peak, expected):
    transform = pf.RandomRotation(min_angle=np.pi / 2, max_angle=np.pi / 2, peak=peak)
    assert np.abs(transform(level * SQUARE)).max() == pytest.approx(expected, rel=0.01)


def test_stems_stay_within_full_scale_and_sum_to_the_mixture():
    """The stems nearly cancel, so the mixture alone would need no gain."""
    stems = np.array([SQUARE, noise(100, dtype="float32").clip(-1, 1) / 50 - 0.9 * SQUARE])
    transform = pf.RandomRotation(min_angle=1, max_angle=2, rng=0)
    mixture, *rotated = transform.together(stems.sum(0), *stems)
    assert 0.999 < np.abs(rotated).max() <= 1
    np.testing.assert_allclose(sum(rotated), mixture, atol=1e-6)


def test_freezing_repeats_the_angle_and_the_gain():
    transform = pf.RandomRotation(rng=0)
    transform.freeze_parameters()  # before any draw
    loud = transform(SQUARE)
    np.testing.assert_array_equal(transform(SQUARE / 8), loud / 8)
    transform.unfreeze_parameters()
    assert not np.allclose(transform(SQUARE), loud)


def test_a_frozen_gain_that_is_too_high_brings_a_warning():
    transform = pf.RandomRotation(min_angle=1, max_angle=2)
    quiet = transform(SQUARE / 8)
    transform.freeze_parameters()
    with pytest.warns(UserWarning, match="together"):
        np.testing.assert_array_equal(transform(SQUARE), 8 * quiet)


def test_the_default_follows_the_seed_of_random_and_rng_does_not():
    def after_seed(seed, **options):
        random.seed(seed)
        return angles_of(pf.RandomRotation(**options))

    assert after_seed(1) == after_seed(1) != after_seed(2)
    assert after_seed(1, rng=7) == after_seed(2, rng=7) != after_seed(2, rng=8)


def test_a_pickled_copy_carries_on():
    transform = pf.RandomRotation(0.9, peak=0.5, rng=0)
    transform(SQUARE)
    copy = pickle.loads(pickle.dumps(transform))
    assert (repr(copy), copy.parameters) == (repr(transform), transform.parameters)
    assert angles_of(copy) == angles_of(transform)


def test_forked_processes_draw_their_own_angles():
    printed = run_python("""
        import multiprocessing
        transform = pf.RandomRotation()
        def draw(_):
            transform([1.0, 2.0, 3.0])
            return transform.parameters["angle"]
        with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
            print(len(set(pool.map(draw, range(4), 1))))
    """)
    assert printed == "4"


@glibc_only
def test_memory_stays_bounded_over_ten_thousand_lengths():
    setup = "x, transform = np.ones(20_000, 'float32'), pf.RandomRotation()"
    assert peak_megabytes(setup, "for n in range(10_000, 20_000): transform(x[:n])") < 20


@pytest.mark.parametrize("shape", [(0,), (2, 0), (0, 9), (1,)])
def test_the_shortest_clips(shape):
    np.testing.assert_allclose(pf.RandomRotation()(np.ones(shape)), np.ones(shape), rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"p": 1.5}, ValueError, "p must be at most 1"),
        ({"min_angle": 1, "max_angle": 0}, ValueError, "max_angle must be at least 1"),
        ({"min_angle": np.nan}, ValueError, "min_angle must be finite"),
        ({"peak": -1}, ValueError, "peak must be at least 0"),
        ({"peak": True}, TypeError, "peak must be a real number"),
        ({"rng": "seed"}, TypeError, "rng must be"),
    ],
)
def test_errors(options, error, message):
    with pytest.raises(error, match=message):
        pf.RandomRotation(**options)


@pytest.mark.parametrize("p", [0, 1])
def test_a_bad_stem_is_named_whether_or_not_it_is_rotated(p):
    with pytest.raises(ValueError, match=r"stems\[1\] must be finite"):
        pf.RandomRotation(p).together(SQUARE, SQUARE, SQUARE * np.nan)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("container", ["Compose", "OneOf", "SomeOf"])
def test_inside_audiomentations(container):
    audiomentations = pytest.importorskip("audiomentations")
    transform = pf.RandomRotation(rng=0)
    count = [1] if container == "SomeOf" else []
    inner = getattr(audiomentations, container)(*count, [transform])
    pipeline = audiomentations.Compose([audiomentations.PolarityInversion(p=1), inner])
    x = noise(2, 500, dtype="float32") / 10

    first = pipeline(samples=x, sample_rate=16000)
    np.testing.assert_array_equal(first, pf.rotate(-x, transform.parameters["angle"]))
    pipeline.freeze_parameters()
    np.testing.assert_array_equal(pipeline(x, 16000), first)
    pipeline.randomize_parameters(x, 16000)
    second = pipeline(x, 16000)
    pipeline.unfreeze_parameters()
    assert len({y.tobytes() for y in (first, second, pipeline(x, 16000))}) == 3
    assert "RandomRotation(p=1.0, min_angle=-3.14" in str(pipeline)
