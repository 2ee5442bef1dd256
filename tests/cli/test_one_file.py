"""rotate, denoise, declick and info."""

import numpy as np
import pytest
from commands import figures, invoke, is_picture, read, refusal, run, write
from scipy.signal import resample
from support import noise, voices

import phasefast as pf

TIME = np.arange(16000) / 16000


def test_rotate_turns_a_cosine_into_a_sine(tmp_path):
    phase, middle = 200 * np.pi * np.arange(48000) / 16000, slice(16000, 32000)
    source = write(tmp_path / "a.wav", np.cos(phase))
    run("rotate", source, tmp_path / "b.wav", "--degrees", -90, "--plot", tmp_path / "a.png")
    np.testing.assert_allclose(read(tmp_path / "b.wav")[middle], np.sin(phase[middle]), atol=1e-5)
    assert is_picture(tmp_path / "a.png")


def test_min_peak_finds_the_square_wave_and_info_foretells_it(tmp_path):
    square = np.tile(np.repeat([0.1, -0.1], 50), 480) * np.hanning(48000)
    source = write(tmp_path / "a.wav", pf.rotate(square, 1.0))
    (told,) = figures("info", source)["files"]
    (done,) = figures("rotate", source, tmp_path / "b.wav", "--min-peak")["files"]
    levels = [told["rms_db"], told["min_peak_db"], done["peak_after_db"]]
    assert levels == pytest.approx([-20 + 10 * np.log10(3 / 8), -20, -20], abs=0.02)
    assert abs(read(tmp_path / "b.wav")).max() == pytest.approx(0.1, rel=0.01)


def test_the_end_of_a_file_does_not_wrap_round_to_its_start(tmp_path):
    note = 0.7 * np.sin(2 * np.pi * 41 * TIME[:15900])
    source = write(tmp_path / "a.wav", np.r_[0 * TIME, note])
    run("rotate", source, tmp_path / "b.wav", "--degrees", 90)
    assert abs(read(tmp_path / "b.wav")[:3000]).max() < 1e-6


@pytest.mark.parametrize("degrees", [20, 80, 100, 160])
def test_min_peak_keeps_the_polarity(tmp_path, degrees):
    square = np.tile(np.repeat([0.1, -0.1], 50), 160) * np.hanning(16000)
    source = write(tmp_path / "a.wav", pf.rotate(square, np.radians(degrees)))
    (done,) = figures("rotate", source, tmp_path / "b.wav", "--min-peak")["files"]
    assert done["degrees"] == pytest.approx(-degrees if degrees < 90 else 180 - degrees, abs=0.2)
    assert read(source) @ read(tmp_path / "b.wav") > 0


def test_min_peak_can_aim_at_the_true_peak(tmp_path):
    def true_peak(path):
        return 20 * np.log10(abs(resample(read(path), 16 * 16000)).max())

    # Its samples miss the crests of the upper tone at the angle that has the lowest sample peak.
    tones = np.cos(4000 * np.pi * TIME + 0.3) + np.cos(8000 * np.pi * TIME + 0.2)
    source = write(tmp_path / "a.wav", 0.3 * tones * np.hanning(16000))
    run("rotate", source, tmp_path / "b.wav", "--min-peak")
    (done,) = figures("rotate", source, tmp_path / "c.wav", "--min-peak", "--true-peak")["files"]
    assert done["true_peak_before_db"] == pytest.approx(true_peak(source), abs=0.2)
    assert done["true_peak_after_db"] == pytest.approx(true_peak(tmp_path / "c.wav"), abs=0.2)
    assert true_peak(tmp_path / "c.wav") < true_peak(tmp_path / "b.wav") - 0.2


@pytest.mark.parametrize("flags", [[], ["--random", "--min-peak"], ["--degrees", "nan"]])
def test_rotate_needs_one_angle(tmp_path, flags):
    source = write(tmp_path / "a.wav", TIME)
    assert invoke("rotate", source, tmp_path / "b.wav", *flags).exit_code == 2


def test_info_on_silence_and_on_the_installation(tmp_path):
    assert figures("info", write(tmp_path / "a.wav", np.zeros(9)))["files"][0]["peak_db"] is None
    assert figures("info")["instruction_set"] in run("info").output


def test_denoise_improves_speech_and_lines_up(tmp_path):
    syllables = np.sin(np.arange(80000) * np.pi / 4000).clip(max=0) ** 2  # with pauses, as speech
    clean = 2 * voices(2, 5.0) * syllables
    noisy = clean + 0.05 * noise(*clean.shape)
    source = write(tmp_path / "a.wav", noisy)
    run("denoise", source, tmp_path / "b.wav")
    gain = pf.metrics.si_sdr(clean, read(tmp_path / "b.wav")) - pf.metrics.si_sdr(clean, noisy)
    assert gain.min() > 4
    run("denoise", source, tmp_path / "c.wav", "--limit", 0)
    np.testing.assert_allclose(read(tmp_path / "c.wav"), noisy, atol=1e-5)


def test_denoise_is_the_librarys_call_with_a_sample_of_the_noise(tmp_path):
    hiss = 0.05 * noise(24000, dtype="float32")
    noisy = voices(2) + hiss[:16000]
    source, room = write(tmp_path / "a.wav", noisy), write(tmp_path / "room.wav", hiss[16000:])
    run("denoise", source, tmp_path / "b.wav", "--noise", room, "--limit", 20)
    expected = pf.denoise(noisy, 16000, limit_db=20, noise=hiss[16000:])
    np.testing.assert_array_equal(read(tmp_path / "b.wav"), expected)
    slow = write(tmp_path / "slow.wav", hiss, 8000)
    assert "slow.wav is at 8000 Hz" in refusal(
        "denoise", source, tmp_path / "c.wav", "--noise", slow
    )
    assert "would replace the input" in refusal("denoise", source, room, "--noise", room, "--force")


def test_denoise_does_not_clip(tmp_path):
    source = write(tmp_path / "a.wav", np.r_[0.01 * noise(8000), 30 * voices(1)[0]])
    assert "would clip" in run("denoise", source, tmp_path / "b.flac").stderr
    run("denoise", source, tmp_path / "b.wav")
    whole = read(tmp_path / "b.wav")
    np.testing.assert_allclose(read(tmp_path / "b.flac"), whole / abs(whole).max(), atol=1e-6)


def test_declick_finds_clicks_and_changes_nothing_else(tmp_path):
    clean = voices(2)
    clicked = clean.copy()
    clicked[0, 3000] += 0.7
    clicked[1, 9000:9010] -= 0.5
    source, target = write(tmp_path / "a.wav", clicked), tmp_path / "b.wav"
    found = figures("declick", source, target, "--plot", tmp_path / "a.png")
    np.testing.assert_allclose(16000 * np.array(found["clicks"]), [[3000] * 2, [9005] * 2], atol=12)
    assert abs(read(target) - clean).max() < 0.03
    assert (read(target) != clicked).sum() < 40
    assert is_picture(tmp_path / "a.png")


@pytest.mark.parametrize("signal", [voices(1)[0], np.sin(999 * TIME), 0 * TIME, noise(16000)])
def test_declick_leaves_sound_audio_alone(tmp_path, signal):
    source = write(tmp_path / "a.wav", signal)
    found = figures("declick", source, tmp_path / "b.wav", "--plot", tmp_path / "a.svg")
    assert found["clicks"] == []


def test_declick_restores_a_given_span(tmp_path):
    tone = np.sin(999 * TIME)
    source = write(tmp_path / "a.wav", np.where(abs(TIME - 0.5) < 0.004, 0, tone))
    run("declick", source, tmp_path / "b.wav", "--at", 0.495, 0.505)
    np.testing.assert_allclose(read(tmp_path / "b.wav"), tone, atol=0.01)
    assert "lasts only 1 s" in refusal("declick", source, tmp_path / "c.wav", "--at", 2, 2.1)
    assert "after START" in refusal("declick", source, tmp_path / "c.wav", "--at", 0.2, 0.1)
