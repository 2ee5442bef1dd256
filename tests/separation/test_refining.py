"""`pf.refine` mends what it understands, and leaves good stems alone."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from refining import late, mastered, score, spoiled
from scipy.signal import resample_poly
from support import noise, relative_error, voices

import phasefast as pf
from phasefast._refining.refine import METHODS
from phasefast._runtime import segments

RATE = 16000
STEMS = voices(3, 2.0)
MIXTURE = STEMS.sum(0)
SPOILED, MASTERS = spoiled(STEMS, 1024), mastered(MIXTURE, RATE)


@pytest.mark.parametrize("kind", SPOILED)
def test_the_default_sums_to_the_mixture_and_makes_no_stem_worse(kind):
    stems = SPOILED[kind]
    sources, true = pf.refine(MIXTURE, stems, RATE).stems, STEMS[: len(stems)]
    np.testing.assert_allclose(sources.sum(0), MIXTURE, atol=1e-5)
    change = score(true, sources[: len(stems)]) - score(true, stems)
    assert change.min() > -0.1
    if kind.startswith(("true", "noise")) or "bands" in kind:
        assert change.mean() > 1


@pytest.mark.parametrize("rate", [8000, 44100, 192000])
@pytest.mark.parametrize("level", [1e-30, 1, 1e30])
def test_exact_stems_come_back_as_they_were(dtype, rate, level):
    stems = (level * resample_poly(STEMS[:, :8000], rate // 100, RATE // 100, axis=-1)).astype(
        dtype
    )
    stereo = np.stack([stems, stems[:, ::-1]], 1)
    refined = pf.refine(stereo.sum(0), stereo, rate)
    assert (refined.cause, refined.method, refined.stems.dtype) == ("none", "none", dtype)
    np.testing.assert_array_equal(refined.stems, stereo)


@pytest.mark.parametrize("level", [1e-25, 1e25])
def test_the_remedy_does_not_depend_on_the_level(level):
    stems, scale = SPOILED["noise at -30 dB in all"], np.float32(level)
    expected = pf.refine(MIXTURE, stems, RATE).stems
    assert (
        relative_error(pf.refine(scale * MIXTURE, scale * stems, RATE).stems / scale, expected)
        < 1e-5
    )


@settings(max_examples=25)
@given(st.lists(st.sampled_from([0, 1, 8, 1105]) | st.integers(0, 6000), min_size=3, max_size=3))
def test_late_stems_are_lined_up_and_still_exact(delays):
    refined = pf.refine(MIXTURE, late(STEMS, delays), RATE)
    assert refined.delays.tolist() == delays
    assert refined.cause == ("delay" if any(delays) else "none")
    np.testing.assert_array_equal(refined.stems, STEMS)


@pytest.mark.parametrize("cut", [np.s_[500:], np.s_[:-500]])
def test_what_one_stem_lacks_at_an_end_comes_from_the_mixture(cut):
    sources = pf.refine(MIXTURE, [STEMS[0], STEMS[1][cut], STEMS[2]], RATE).stems
    np.testing.assert_allclose(sources, STEMS, atol=1e-6)


def test_stems_that_are_late_and_cut_are_exact_where_they_have_samples():
    sources = pf.refine(MIXTURE, np.array(late(STEMS, 1105))[:, : len(MIXTURE)], RATE).stems
    np.testing.assert_array_equal(sources[:, :-1105], STEMS[:, :-1105])
    np.testing.assert_allclose(sources.sum(0), MIXTURE, atol=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_a_faint_low_stem_is_not_moved_by_chance(seed):
    low = resample_poly(noise(400, seed=seed), 80, 1).astype("float32") / 100
    mixture = MIXTURE + low + noise(32000, dtype="float32", seed=seed + 100) / 10
    refined = pf.refine(mixture, [*STEMS, low], RATE)
    np.testing.assert_array_equal(refined.stems[:4], [*STEMS, low])


@pytest.mark.parametrize("gains", [[2, 3, 2.5], [1, -1, 1], [1, 1, 20]])
def test_wrong_levels_and_polarities_are_undone(gains):
    stems, cause = pf.refine(MIXTURE, STEMS * np.float32(gains)[:, None], RATE)
    assert cause == "levels"
    np.testing.assert_allclose(stems, STEMS, atol=1e-5)


@pytest.mark.parametrize("kind", MASTERS)
def test_exact_stems_of_a_master_stay_as_they_were(kind):
    stems, cause = pf.refine(MASTERS[kind], STEMS, RATE)
    np.testing.assert_array_equal(stems[:3], STEMS)
    np.testing.assert_allclose(stems.sum(0), MASTERS[kind], atol=1e-5)
    assert cause == "mastering" or kind in ("clipped", "with reverberation")


def test_without_a_residual_the_stems_take_the_masters_gain():
    fade = np.linspace(2, 0, len(MIXTURE), dtype="float32").clip(0, 1)
    stems = pf.refine(fade * MIXTURE, STEMS, RATE, residual=False).stems
    assert score(fade * STEMS, stems).min() > 50


def test_an_unknown_cause_is_named_and_harms_nothing():
    stems, cause = pf.refine(np.tanh(2 * MIXTURE) / 2, STEMS, RATE)
    assert cause == "unknown"
    np.testing.assert_array_equal(stems[:3], STEMS)


def test_a_silent_mixture_does_not_silence_the_stems():
    stems, cause = pf.refine(0 * MIXTURE, STEMS, RATE)
    assert cause == "unknown"
    np.testing.assert_array_equal(stems[:3], STEMS)


def test_silence_and_no_samples():
    assert not pf.refine(np.zeros(9000), np.zeros((2, 9000)), RATE).stems.any()
    assert pf.refine(np.zeros(0), np.zeros((2, 0)), RATE).stems.shape == (2, 0)


@pytest.mark.parametrize(
    ("stems", "message"),
    [
        ([*STEMS, MIXTURE], r"stems\[3\] is the mixture itself"),
        ([0.5 * MIXTURE, STEMS[0]], r"stems\[0\] is the mixture itself"),
        ([*late(STEMS, 300), MIXTURE], r"stems\[3\] is the mixture itself"),
        ([STEMS[1] + STEMS[2], *STEMS], r"stems\[0\] is a sum or a copy"),
        ([*STEMS[1:], STEMS[1] + STEMS[2]], r"stems\[2\] is a sum or a copy"),
        ([*STEMS, STEMS[1]], r"stems\[3\] is a sum or a copy"),
        ([STEMS[0], STEMS[1], STEMS[1] + STEMS[2]], r"stems\[1\] is not needed"),
    ],
)
def test_a_surplus_stem_is_refused(stems, message):
    with pytest.raises(ValueError, match=message) as caught:
        pf.refine(MIXTURE, stems, RATE)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_a_doubled_track_and_a_stem_that_is_nearly_all_are_not_surplus():
    for stems in ([STEMS[0], STEMS[0], STEMS[1]], [STEMS[0], STEMS[1] / 30]):
        mixture = sum(stems) + STEMS[2] / 30
        np.testing.assert_array_equal(pf.refine(mixture, stems, RATE).stems[:-1], stems)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_sums_to_the_mixture_across_segments(monkeypatch, method):
    monkeypatch.setattr(segments, "SEGMENT", 1)
    seen = []
    stems, _ = pf.refine(
        MIXTURE,
        SPOILED["true magnitudes, mixture's phase"],
        RATE,
        method=method,
        n_fft=512,
        progress=lambda pieces: seen.append(len(pieces)) or pieces,
    )
    np.testing.assert_allclose(stems.sum(0), MIXTURE, atol=1e-5)
    assert score(STEMS, stems).min() > 4
    assert seen == [4]


@pytest.mark.parametrize(
    ("stems", "options", "message"),
    [
        ([], {}, "from 1 to 256 stems"),
        (STEMS.T, {}, "transpose it"),
        ([STEMS[:2], STEMS[1:]], {}, r"stems\[0\] has shape \(2, 32000\), but mixture has"),
        ([STEMS[0], STEMS[1] * np.nan], {}, r"stems\[1\] must be finite"),
        (STEMS[0], {"residual": False}, "would only be the mixture"),
        (STEMS, {"method": "best"}, "use one of 'auto', 'share'"),
    ],
)
def test_errors(stems, options, message):
    with pytest.raises(ValueError, match=message):
        pf.refine(MIXTURE, stems, RATE, **options)
