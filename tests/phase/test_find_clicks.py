import numpy as np
import pytest
from crackle import CLICKS, WAVES, crackle, drum_machine, note, played
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from support import noise, peak_megabytes, relative_error, voices

import phasefast as pf
from phasefast._core import kernels
from phasefast.reference._suspects import find_suspects


def music(length, rate=44100):
    """Twelve partials under 3 kHz, over a faint hiss."""
    hertz, phases = np.random.default_rng(1).uniform([[100], [0]], [[3000], [7]], (2, 12))
    partials = np.sin(2 * np.pi * np.outer(np.arange(length), hertz / rate) + phases)
    return partials @ (30 / hertz) + noise(length) / 3000


def snr(clean, other):
    return -20 * np.log10(relative_error(other, clean) + 1e-20)


def crackling(x, rate, kind, per_second, level):
    clicks = crackle(kind, per_second, len(x), rate)
    return x + clicks * np.linalg.norm(x) / np.linalg.norm(clicks) * 10 ** (-level / 20)


def repaired(x, rate):
    return pf.declick(x, pf.find_clicks(x, rate))


@settings(max_examples=25)
@given(
    at=st.integers(500, 8500),
    rate=st.sampled_from([8000, 16000, 44100, 96000, 192000]),
    height=st.sampled_from([-30, -0.3, 0.1, 2]),
)
def test_an_impulse_is_marked_with_at_most_its_neighbours(isa, dtype, at, rate, height):
    x = music(9000, rate).astype(dtype)
    x[at] += height * (10 if rate < 20000 else 1)
    assert {at} <= {*np.flatnonzero(pf.find_clicks(x, rate))} <= {at - 1, at, at + 1}


def test_a_click_on_the_border_of_two_blocks_is_found():
    x = np.tile(music(4000), (12, 1))
    for row, at in zip(x, range(1402, 1414), strict=True):
        row[at : at + 2] += 0.5
    np.testing.assert_array_equal(pf.find_clicks(x, 44100), x != music(4000))


@pytest.mark.parametrize("kind", CLICKS)
@pytest.mark.parametrize("carrier", [music(9000), np.sin(0.06 * np.arange(9000)), np.zeros(9000)])
def test_a_lone_click_of_any_kind_is_removed(rng, kind, carrier):
    click = CLICKS[kind](44100, rng)
    x = carrier.copy()
    x[4000 : 4000 + len(click)] += click
    assert np.linalg.norm(repaired(x, 44100) - carrier) < np.linalg.norm(click) / 10


def test_a_click_with_a_flat_top_is_marked_from_edge_to_edge():
    x = music(9000)
    x[4000:4030] += 0.3
    assert pf.find_clicks(x, 44100)[4000:4030].all()


@pytest.mark.parametrize(
    ("kind", "per_second", "gain"),
    [
        ("ticks", 20, 15),
        ("ticks", 150, 15),
        ("ticks", 1000, 6),
        ("impulses", 1000, 25),
        ("impulses", 5000, 15),
    ],
)
def test_crackle_is_removed(kind, per_second, gain):
    x = music(30000)
    assert snr(x, repaired(crackling(x, 44100, kind, per_second, 15), 44100)) > 15 + gain


@settings(max_examples=25)
@given(
    kind=st.sampled_from(list(CLICKS)),
    per_second=st.sampled_from([3, 30, 300, 3000, 30000]),
    level=st.sampled_from([0, 15, 30]),
)
def test_no_crackle_is_made_worse(kind, per_second, level):
    x = music(15000)
    assert snr(x, repaired(crackling(x, 44100, kind, per_second, level), 44100)) > level - 0.1


def test_a_faint_click_is_found_among_many_but_not_alone(rng):
    x, at = noise(32000), np.arange(200, 31800, 200) + rng.integers(-80, 80, 158)
    x[at[80]] = 14
    assert not pf.find_clicks(x, 16000).any()
    assert pf.find_clicks(x, 16000, threshold=10)[at[80]]
    x[at] = 14
    assert pf.find_clicks(x, 16000)[at].all()


def test_faint_crackle_is_no_reason_to_remove_a_loud_plosive(rng):
    x, at = noise(32000), rng.integers(32000, size=200)
    x[at] = 14
    x[15900:16300] = 20 * noise(400)
    x[16100] = 250
    marks = pf.find_clicks(x, 16000)
    assert marks[at].mean() > 0.9
    assert not marks[16100]


@pytest.mark.parametrize("rate", [8000, 44100, 192000])
@pytest.mark.parametrize("wave", WAVES)
@pytest.mark.parametrize("hertz", [55, 440])
def test_the_edges_of_a_steady_wave_are_not_clicks(wave, hertz, rate):
    assert not pf.find_clicks(note(wave, hertz, rate // 4, rate), rate).any()


@pytest.mark.parametrize("rate", [16000, 48000])
@pytest.mark.parametrize("wave", ["saw", "square"])
@pytest.mark.parametrize("count", [1, 3])
def test_played_synthesisers_are_left_alone(wave, count, rate):
    assert not pf.find_clicks(played(wave, rate, count), rate).any()


@pytest.mark.parametrize(("wave", "rate"), [("pulse", 8000), ("square", 44100)])
def test_edges_that_collide_in_a_chord_are_no_evidence_of_crackle(wave, rate):
    assert not pf.find_clicks(played(wave, rate, 3), rate).any()


@pytest.mark.parametrize("rate", [8000, 22050, 44100, 96000])
def test_drums_are_left_alone(rate):
    assert not pf.find_clicks(drum_machine(rate), rate).any()


@pytest.mark.parametrize(
    "x",
    [
        voices(2),
        noise(16000),
        np.zeros(16000),
        np.ones(16000),
        1.0 * (np.arange(16000) > 8000),
        lfilter([1], [1, -1.8, 0.97], np.arange(16000) == 8000) + noise(16000) / 1000,
    ],
    ids=["singing", "noise", "silence", "constant", "step", "knock"],
)
def test_other_sounds_are_left_alone(x):
    assert not pf.find_clicks(x, 16000).any()


def test_a_click_far_above_a_saws_edges_is_found():
    x = note("saw", 440, 20000, 44100)
    x[10020] += 30
    marks = pf.find_clicks(x, 44100)
    assert marks[10020]
    assert marks.sum() < 30


@settings(max_examples=12)
@given(
    length=st.integers(64, 3000),
    rate=st.sampled_from([8000, 22050, 44100]),
    kind=st.sampled_from(list(CLICKS)),
    per_second=st.sampled_from([50, 500]),
)
def test_the_suspects_agree_with_the_reference(isa, dtype, length, rate, kind, per_second):
    rows = crackling(music(length, rate), rate, kind, per_second, 15).astype(dtype)[None]
    actual, expected = kernels[dtype].find_suspects(rows, rate, 1), find_suspects(rows, rate)
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-12)


def test_rows_and_threads_change_nothing():
    x = crackling(music(90000), 44100, "ticks", 100, 20).reshape(2, 3, -1) * [[1], [1e-20], [0]]
    pf.set_num_threads(1)
    expected = [[pf.find_clicks(row, 44100) for row in rows] for rows in x]
    assert np.any(expected, -1).tolist() == [[True, True, False]] * 2
    pf.set_num_threads(3)
    np.testing.assert_array_equal(pf.find_clicks(x, 44100), expected)


def test_a_piece_with_margins_gets_the_marks_of_the_whole():
    rate, block = 8000, 256
    x = crackling(music(320 * block, rate), rate, "ticks", 30, 20)
    piece = pf.find_clicks(x[64 * block : 256 * block], rate)[64 * block : 128 * block]
    assert piece.any()
    np.testing.assert_array_equal(piece, pf.find_clicks(x, rate)[128 * block : 192 * block])


@pytest.mark.parametrize("shape", [(0,), (1,), (63,), (64,), (2, 0), (0, 100)])
def test_few_samples_have_no_clicks(shape):
    marks = pf.find_clicks(noise(*shape), 8000)
    assert (marks.shape, marks.dtype, marks.any()) == (shape, bool, False)


def test_only_the_mask_grows_with_the_signal():
    setup = "x = np.random.default_rng(0).standard_normal(10_000_000, 'float32')"
    assert peak_megabytes(setup, "pf.find_clicks(x, 44100)") < 10 + 5


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"sample_rate": 44.1}, ValueError, "sample_rate must be at least 1000, but is 44.1"),
        ({"sample_rate": 10**6}, ValueError, "sample_rate must be at most 768000"),
        ({"sample_rate": None}, TypeError, "sample_rate must be a real number"),
        ({"sample_rate": 8000, "threshold": 2}, ValueError, "threshold must be at least 4"),
    ],
)
def test_errors(options, error, message):
    with pytest.raises(error, match=message):
        pf.find_clicks(noise(100), **options)
