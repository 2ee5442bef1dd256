"""The offline calls, on signals whose right answer is known, and against the reference."""

import numpy as np
import pytest
import stretch_measures as measures
from hypothesis import given, settings
from hypothesis import strategies as st
from support import noise, relative_error, voices

import phasefast as pf

SR = measures.SAMPLE_RATE


def change(rate=1.0, n_steps=0.0, **options):
    def call(x, sr):
        return pf.time_stretch(x, rate=rate, sr=sr, n_steps=n_steps, **options)

    return measures.Change(call, rate, 2 ** (n_steps / 12))


CHANGES = [(0.5, 0), (1.3, 0), (2, 0), (1, -5), (1, 7), (0.8, 2.5)]
each_change = pytest.mark.parametrize(("rate", "n_steps"), CHANGES)


def busy():
    """Two channels at 4 kHz, with partials, noise, an onset and bass."""
    x = voices(2, 0.1, "float64") + noise(2, 1600) / 100 + np.sin(np.arange(1600) / 14)
    x[:, 900] += [9, -5]
    return x


@pytest.fixture(
    scope="module",
    params=[
        {"rate": 0.25},
        {"rate": 1.37},
        {"rate": 4, "n_steps": -24},
        {"rate": 1, "n_steps": 24},
        {"rate": 0.9, "n_steps": 3.3, "preserve_formants": True},
        {"rate": [0.6, 3, 1], "n_steps": [0, -4], "preserve_formants": True},
    ],
    ids=str,
)
def by_reference(request):
    return request.param, pf.reference.time_stretch(busy(), sr=4000, **request.param)


def test_it_is_the_reference(isa, dtype, by_reference):
    options, expected = by_reference
    result = pf.time_stretch(busy().astype(dtype), sr=4000, **options)
    assert result.dtype == dtype
    assert relative_error(result, expected) < (1e-3 if dtype == "float32" else 1e-9)


@pytest.mark.parametrize("sr", [1000, 8000, 11025, 16000, 22050, 32000, 48000, 96000, 192000])
def test_no_change_is_the_identity(isa, dtype, sr):
    x = noise(2, 6000, dtype=dtype)
    x[:, 2000:4000] = 0
    tolerance = 2e-6 if dtype == "float32" else 1e-8  # the narrow window's tails fold over
    assert relative_error(pf.time_stretch(x, rate=1, sr=sr), x) < tolerance


@settings(max_examples=40)
@given(count=st.integers(0, 700), rate=st.sampled_from([0.25, 0.4, 2, 4]) | st.floats(0.25, 4))
def test_lengths_are_exact(count, rate):
    y = pf.time_stretch(noise(count), rate=rate, sr=2000)
    assert y.shape == (round(count / rate),)
    assert np.isfinite(y).all()
    assert pf.pitch_shift(noise(count), sr=2000, n_steps=rate).shape == (count,)


@pytest.mark.parametrize("rate", [0.25, 0.5, 1])
def test_one_sample_stays_where_it_is(rate):
    y = pf.time_stretch([0.5], rate=rate, sr=SR)
    np.testing.assert_allclose(y, 0.5 * (np.arange(round(1 / rate)) == 0), atol=0.02)


@pytest.mark.parametrize(("rate", "n_steps"), [(0.25, 0), (4, 0), (1, 0.37), (1, -24), (1, 24)])
def test_tones_are_in_tune_and_as_loud(rate, n_steps):
    assert measures.cents(change(rate, n_steps)) < 0.1
    tone = measures.tones((440,), 1)
    assert abs(measures.loudness(tone, measures.middle(change(rate, n_steps)(tone)))) < 0.05


@each_change
def test_noise_and_voices_are_as_loud(rate, n_steps):
    muffled = np.convolve(noise(16000), np.hanning(9))  # so that none passes Nyquist's frequency
    for x in (muffled, voices(1)[0]):
        assert abs(measures.loudness(x, change(rate, n_steps)(x, 16000))) < 0.5


@pytest.mark.parametrize(("rate", "n_steps"), [*CHANGES, (0.25, 0), (0.25, 12)])
def test_a_click_stays_sharp_and_lands_in_its_place(rate, n_steps):
    spread, early = measures.click(change(rate, n_steps))
    assert spread < 0.3
    assert early < -20
    for part in measures.around_onsets(change(rate, n_steps)(measures.clicks()), rate):
        assert abs(np.abs(part).argmax() - len(part) / 2) < SR / 1000


@each_change
def test_partials_stay_clean(rate, n_steps):
    assert measures.chord(change(rate, n_steps)) < -45
    assert measures.bass(change(rate, n_steps)) < -20
    assert measures.glide_flutter(change(rate, n_steps)) < -30
    assert measures.attack(change(rate, n_steps)) < -28


@each_change
def test_channels_keep_their_relations(rate, n_steps):
    """So mixing before the change is mixing after it."""
    a, b = busy()
    left, right, middle = change(rate, n_steps).call(np.array([a, b, a - 2 * b]), 4000)
    assert relative_error(left - 2 * right, middle) < 1e-12


def test_the_signals_of_a_batch_are_independent():
    x = noise(2, 3, 2, 900)
    together = pf.time_stretch(x, rate=0.7, sr=2000)
    np.testing.assert_array_equal(together[1, 2], pf.time_stretch(x[1, 2], rate=0.7, sr=2000))
    assert pf.time_stretch(x[:0], rate=2, sr=2000).shape == (0, 3, 2, 450)


def test_a_constant_is_kept():
    y = pf.time_stretch(0.3 + noise(16000) / 10, rate=0.6, sr=16000)
    assert measures.middle(y).mean() == pytest.approx(0.3, abs=0.005)


def test_what_would_pass_nyquists_frequency_is_left_out():
    y = pf.pitch_shift(measures.tones((15000,), 0.5), sr=SR, n_steps=12)
    assert np.abs(measures.middle(y)).max() < 1e-5


def test_a_lowered_tone_near_nyquists_frequency_has_no_image():
    y = pf.pitch_shift(measures.tones((21500,), 0.5), sr=SR, n_steps=-5)
    assert np.abs(measures.middle(y)).max() < 1e-5


def test_a_row_of_rates_moves_each_moment_to_its_place():
    y = pf.time_stretch(measures.clicks(), rate=[0.5, 1, 2], sr=SR)
    assert len(y) == 3.5 * SR
    for place in np.interp(measures.ONSETS, [0, 1, 2, 3], [0, 2, 3, 3.5]):
        part = y[round((place - 0.1) * SR) :][: SR // 5]
        assert np.abs(part).max() > 0.3
        # The last one is near enough to a change of rate to be placed by the rate before it.
        assert abs(np.abs(part).argmax() - SR // 10) < SR / 100


def test_a_row_of_steps_gives_each_part_its_pitch():
    y = pf.pitch_shift(measures.tones((440,), 2), sr=SR, n_steps=[-12, 12])
    assert list(np.abs(np.fft.rfft(y.reshape(2, -1))).argmax(1)) == [220, 880]


@pytest.mark.parametrize("n_steps", [-5, 4])
def test_formants_can_be_kept(n_steps):
    def envelope(hertz):
        return 0.03 + sum(1 / (1 + ((hertz - f) / 200) ** 2) for f in (700, 1800))

    def error_db(preserve):
        y = pf.pitch_shift(vowel, sr=16000, n_steps=n_steps, preserve_formants=preserve)
        assert abs(measures.loudness(vowel, y)) < 0.2
        moved = partials[:16] * 2 ** (n_steps / 12)
        found = np.abs(np.exp(-2j * np.pi * np.outer(moved, t)) @ (y * np.hanning(len(t))))
        return np.std(20 * np.log10(found / envelope(moved)))

    t, partials = np.arange(8000) / 16000, 130.0 * np.arange(1, 40)
    vowel = envelope(partials) @ np.sin(2 * np.pi * np.outer(partials, t))
    assert error_db(True) < 1 < 5 < error_db(False)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"rate": 0}, ValueError, "rate must be at least 0.25, but is 0"),
        ({"rate": 4.1}, ValueError, "rate must be at most 4"),
        ({"rate": np.nan}, ValueError, "rate must be finite"),
        ({"rate": "2"}, TypeError, "rate must be a real number"),
        ({"rate": [1, np.nan]}, ValueError, r"from 0.25 to 4, but rate\[1\] is nan"),
        ({"rate": []}, ValueError, "a row of them over time"),
        ({"rate": [[1, 2]]}, ValueError, "a row of them over time"),
        ({"rate": [1j]}, TypeError, "real numbers"),
        ({"n_steps": 25}, ValueError, "n_steps must be at most 24"),
        ({"sr": 44.1}, ValueError, "sr must be at least 1000"),
        ({"preserve_formants": "no"}, TypeError, "True or False"),
        ({"y": [0, np.nan]}, ValueError, r"y\[1\] is nan"),
        ({"y": np.zeros((1000, 2))}, ValueError, "transpose"),
    ],
)
def test_bad_arguments_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        pf.time_stretch(**{"y": np.zeros(100), "rate": 1, "sr": 8000, **options})
